#include "tests/unit/dataplane/group/rig.h"

#include "control/metadata/draft.h"
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/sync_group.h"
#include "tests/unit/dataplane/machine_rig.h"

static void write_record(struct machine_host *host, struct slice key, struct slice value)
{
	struct rig *rig = CONTAINER_OF(host, struct rig, host);

	assert_true(rig->log_size < RIG_LOG_MAX);
	rig->log[rig->log_size++] = (struct record){.key = copy_into(&rig->arena, key),
						    .value = copy_into(&rig->arena, value)};
}

static void refuse(struct machine_host *host UNUSED, struct call *call, int16_t error)
{
	struct answer *answer = CONTAINER_OF(call, struct answer, call);

	assert_false(answer->ended);
	call_unpark(call);
	answer->ended = true;
	answer->refusal = error;
}

static void reply(struct machine_host *host, struct call *call, const void *response)
{
	struct rig *rig = CONTAINER_OF(host, struct rig, host);
	const struct message_type *type = call->response_type;
	struct reader reader = reader_of(
		machine_encode(&rig->arena, 0, type, response, call->version), &rig->arena);
	void *decoded = scratch_allocate(&rig->arena, 1, type->struct_size);

	read_int16(&reader);
	assert_true(type->decode(decoded, &reader, call->version));
	CONTAINER_OF(call, struct answer, call)->response = decoded;
	refuse(host, call, KAFKA_NONE);
}

struct rig *rig_open(void)
{
	struct rig *rig = must_allocate(1, sizeof(*rig));
	const char *const folder = "log.dirs=unused";
	struct error error;

	assert_int_equal(
		settings_load(&rig->settings,
			      &(struct settings_source){.overrides = &folder, .override_count = 1},
			      &error),
		0);
	rig->clock = (struct clock){.now_ns = NS_PER_S, .wall_ms = INT64_C(1700000000000)};
	timers_init(&rig->timers, rig->clock.now_ns);
	machine_memory_init(&rig->memory, 16 * MIB);
	heap_init(&rig->heap, GIB);
	arena_init(&rig->arena, &rig->heap, GIB, NULL, 0);
	rig->image = image_create_empty(&rig->settings);
	rig->host = (struct machine_host){
		.clock = &rig->clock,
		.timers = &rig->timers,
		.settings = &rig->settings,
		.image = &rig->image,
		.memory = &rig->memory,
		.write = write_record,
		.reply = reply,
		.refuse = refuse,
	};
	rig->groups = groups_machine.create(&rig->host);
	groups_machine.start(rig->groups);
	rig_set_topic(rig, "a", 4);
	rig_set_topic(rig, "b", 3);
	return rig;
}

void rig_close(struct rig *rig)
{
	/* Every wait ends by itself. */
	rig_pass(rig, 600000);
	groups_machine.destroy(rig->groups);
	assert_int_equal(rig->memory.heap.used, 0);
	assert_int_equal(rig->memory.charged, 0);
	heap_trim(&rig->memory.heap);
	arena_release(&rig->arena);
	heap_trim(&rig->heap);
	image_release(rig->image);
	settings_destroy(&rig->settings);
	free(rig);
}

void rig_pass(struct rig *rig, int64_t ms)
{
	uint64_t end_ns = rig->clock.now_ns + (uint64_t)ms * NS_PER_MS;

	while (rig->clock.now_ns < end_ns) {
		uint64_t due_ns = MIN(timers_next_ns(&rig->timers), end_ns);
		uint64_t step_ms = 1 + (MAX(due_ns, rig->clock.now_ns + 1) - rig->clock.now_ns -
					1) / NS_PER_MS;

		rig->clock.now_ns += step_ms * NS_PER_MS;
		rig->clock.wall_ms += (int64_t)step_ms;
		timers_fire(&rig->timers, rig->clock.now_ns, UINT32_MAX);
	}
}

void rig_set_topic(struct rig *rig, const char *name, int32_t partitions)
{
	const struct image *before = rig->image;
	const struct topic_image *topic = image_topic_by_name(before, slice_of(name));
	struct draft draft = draft_begin(before);
	struct uuid id = topic ? topic->id : (struct uuid){{1, (uint8_t)name[0]}};

	if (!topic)
		store_be64(&id.bytes[8], before->generation);
	if (partitions == 0)
		draft_delete_topic(&draft, id, 1);
	else if (!topic)
		draft_add_topic(&draft, id, slice_of(name));
	for (int32_t i = topic ? topic->partition_count : 0; i < partitions; i++)
		draft_put_partition(&draft, image_topic_by_id(draft.image, id),
				    &(struct partition_image){.index = i, .leader = NO_BROKER});
	rig->image = draft_finish(&draft);

	const struct delta *delta = delta_between(before, rig->image);

	groups_machine.follow(rig->groups, delta);
	delta_release(delta);
	image_release(before);
}

struct groups *rig_replay(struct rig *rig, bool compacted)
{
	struct groups *groups = groups_machine.create(&rig->host);

	for (size_t i = 0; i < rig->log_size; i++)
		if (!compacted || !is_compacted_away(rig->log, i, rig->log_size))
			assert_true(groups_machine.replay(groups, &rig->log[i], NO_PRODUCER_ID));
	return groups;
}

static struct answer *ask(struct rig *rig, void (*run)(void *machine, struct call *call),
			  const void *body, const struct message_type *type, int16_t version)
{
	struct answer *answer = SCRATCH_ARRAY(&rig->arena, struct answer, 1);

	answer->call = (struct call){.body = body,
				     .version = version,
				     .response_type = type,
				     .client_id = SLICE("client"),
				     .client_host = SLICE("/host")};
	run(rig->groups, &answer->call);
	assert_true(answer->ended || answer->call.parked);
	return answer;
}

struct answer *rig_join(struct rig *rig, const char *group, struct slice member_id,
			const char *instance_id)
{
	return rig_join_with(rig, group, member_id, instance_id, SLICE("\0\0\0\0\0\1\0\1a"));
}

struct answer *rig_join_with(struct rig *rig, const char *group, struct slice member_id,
			     const char *instance_id, struct slice metadata)
{
	struct join_group_request_protocol protocol = {SLICE("range"), metadata};
	const struct join_group_request asked = {
		.group_id = slice_of(group),
		.session_timeout_ms = 10000,
		.rebalance_timeout_ms = 30000,
		.member_id = copy_into(&rig->arena, member_id),
		.instance_id = slice_of(instance_id),
		.protocol_type = SLICE("consumer"),
		.protocols = &protocol,
		.protocol_count = 1,
	};

	return ask(rig, groups_join, &asked, &join_group_response_type, instance_id ? 9 : 3);
}

struct answer *rig_sync(struct rig *rig, const char *group, struct slice member_id)
{
	struct sync_group_request_member share = {member_id, SLICE("share")};
	const struct sync_group_request asked = {
		.group_id = slice_of(group),
		.generation = group_find(rig->groups, slice_of(group))->classic.generation,
		.member_id = member_id,
		.members = &share,
		.member_count = 1,
	};

	return ask(rig, groups_sync, &asked, &sync_group_response_type, 5);
}

struct answer *rig_beat(struct rig *rig, const struct consumer_group_heartbeat_request *asked)
{
	return ask(rig, groups_consumer_heartbeat, asked, &consumer_group_heartbeat_response_type,
		   1);
}

void rig_commit(struct rig *rig, const char *group, const char *topic, int32_t partition,
		int64_t offset)
{
	struct offset_commit_request_partition item = {partition, offset, 1, -1, SLICE("note")};
	struct offset_commit_request_topic items = {
		.name = slice_of(topic), .partitions = &item, .partition_count = 1};
	struct offset_commit_request asked;

	offset_commit_request_init(&asked);
	asked.group_id = slice_of(group);
	asked.topics = &items;
	asked.topic_count = 1;
	ask(rig, groups_commit_offsets, &asked, &offset_commit_response_type, 9);
}

void rig_delete(struct rig *rig, const char *group)
{
	struct slice id = slice_of(group);

	ask(rig, groups_delete,
	    &(struct delete_groups_request){.group_ids = &id, .group_id_count = 1},
	    &delete_groups_response_type, 2);
}
