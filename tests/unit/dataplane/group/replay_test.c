/* After any history, the log rebuilds the state, and no partition has two holders. */
#include <inttypes.h>

#include "base/random.h"
#include "dataplane/group/classic/classic.h"
#include "dataplane/group/offsets/offsets.h"
#include "tests/unit/dataplane/group/rig.h"

#define PICK(names) ((names)[random_below(&dice, ARRAY_SIZE(names))])

static const char *const group_ids[] = {"g", "h"};
static const char *const topics[] = {"a", "b", "c"};
static const char *const instances[] = {NULL, NULL, "one", "two"};
static const char *const member_ids[] = {"m", "n", "o", "p"};
static const char *const patterns[] = {NULL, NULL, "", "[bc]"};
static const char *const assignors[] = {NULL, "range", "uniform"};

static struct random dice;
static uint64_t unfinished_seed;

static void beat(struct rig *rig, const char *id)
{
	struct group *group = group_find(rig->groups, slice_of(id));
	struct slice topic = slice_of(PICK(topics));
	struct consumer_group_heartbeat_request asked = {
		.group_id = slice_of(id),
		.member_id = slice_of(PICK(member_ids)),
		.rebalance_timeout_ms = 20000,
		.subscribed_topics = &topic,
		.subscribed_topic_count = 1,
		.subscribed_pattern = slice_of(PICK(patterns)),
		.assignor = slice_of(PICK(assignors)),
		.instance_id = slice_of(PICK(instances)),
	};
	const struct consumer_member *member =
		group && group->is_consumer ? consumer_find(group, asked.member_id) : NULL;

	if (member) {
		const int32_t epochs[] = {member->epoch,
					  member->epoch,
					  member->epoch,
					  -1,
					  0,
					  member->base.instance_id.data ? EPOCH_AWAY : 1};

		asked.member_epoch = PICK(epochs);
		asked.instance_id = (struct slice){0};
		asked.owned_topic_count = -(int32_t)random_below(&dice, 2);
	}
	rig_beat(rig, &asked);
}

static void rejoin_or_sync(struct rig *rig, const char *id)
{
	struct group *group = group_find(rig->groups, slice_of(id));

	if (!group || group->is_consumer)
		return;
	group_for_each(const struct member, member, group)
		if (group->classic.state != CLASSIC_PREPARING) {
			rig_sync(rig, id, member->id);
		} else if (random_below(&dice, 2)) {
			rig_join(rig, id, member->id, NULL);
			return;
		}
}

static void step(struct rig *rig)
{
	const char *id = PICK(group_ids), *topic = PICK(topics);
	uint64_t choice = random_below(&dice, 20);

	if (choice < 8)
		beat(rig, id);
	else if (choice < 10)
		rig_join(rig, id, SLICE(""), PICK(instances));
	else if (choice < 13)
		rejoin_or_sync(rig, id);
	else if (choice < 15)
		rig_commit(rig, id, topic, (int32_t)random_below(&dice, 4), (int64_t)rig->log_size);
	else if (choice < 16)
		rig_delete(rig, id);
	else if (choice < 17)
		rig_set_topic(rig, topic, (int32_t)random_below(&dice, 8));
	else
		rig_pass(rig, (int64_t)random_below(&dice, choice < 19 ? 5000 : 100000));
}

static void assert_same_shares(const struct shares *a, const struct shares *b)
{
	assert_int_equal(a->count, b->count);
	if (a->count > 0)
		assert_memory_equal(a->items, b->items, a->count * sizeof(*a->items));
}

static void check_consumer(const struct consumer_member *live, const struct consumer_member *copy)
{
	assert_non_null(copy);
	assert_int_equal(live->epoch, copy->epoch);
	assert_int_equal(live->state, copy->state);
	assert_int_equal(live->topic_count, copy->topic_count);
	assert_true(slice_same(live->pattern, copy->pattern));
	assert_true(slice_same(live->base.instance_id, copy->base.instance_id));
	assert_same_shares(&live->target, &copy->target);
	assert_same_shares(&live->assigned, &copy->assigned);
	assert_same_shares(&live->revoking, &copy->revoking);
	group_for_each(const struct consumer_member, other, live->base.group)
		if (other != live) {
			assert_int_equal(shares_count_common(&live->assigned, &other->assigned), 0);
			assert_int_equal(shares_count_common(&live->assigned, &other->revoking), 0);
		}
}

static void check_group(const struct group *live, const struct group *copy)
{
	assert_int_equal(live->is_consumer, copy->is_consumer);
	assert_int_equal(live->offsets.count, copy->offsets.count);
	hash_table_for_each(link, &live->offsets) {
		const struct offset *offset = CONTAINER_OF(link, struct offset, link);

		assert_int_equal(offset_find(copy, offset->topic, offset->partition, NO_PRODUCER_ID)
					 ->value.offset,
				 offset->value.offset);
	}
	/* A rebalance in progress is not recorded. */
	if (live->classic.state == CLASSIC_PREPARING || live->classic.state == CLASSIC_COMPLETING)
		return;
	assert_int_equal(group_size(live), group_size(copy));
	assert_int_equal(live->classic.generation, copy->classic.generation);
	assert_int_equal(live->consumer.epoch, copy->consumer.epoch);
	assert_int_equal(live->consumer.target_epoch, copy->consumer.target_epoch);
	group_for_each(struct member, member, live)
		if (live->is_consumer)
			check_consumer((struct consumer_member *)member,
				       consumer_find(copy, member->id));
		else
			assert_true(slice_equal(
				classic_member_of(member)->assignment,
				classic_member_of(member_find(copy, member->id))->assignment));
}

static void check_replay(struct rig *rig, bool compacted)
{
	struct groups *replayed = rig_replay(rig, compacted);

	for (size_t i = 0; i < ARRAY_SIZE(group_ids); i++) {
		const struct group *live = group_find(rig->groups, slice_of(group_ids[i]));
		const struct group *copy = group_find(replayed, slice_of(group_ids[i]));

		if (live && copy)
			check_group(live, copy);
		else if (live)
			assert_int_equal(live->offsets.count + group_size(live), 0);
		else
			assert_null(copy);
	}
	groups_machine.destroy(replayed);
}

static void test_the_log_rebuilds_the_state(void **state UNUSED)
{
	uint64_t first = unit_setting("MILLRACE_SEED", 1);
	uint64_t count =
		unit_setting("MILLRACE_SEEDS", unit_setting("MILLRACE_LONG", 0) ? 5000 : 50);

	for (uint64_t seed = first; seed < first + count; seed++) {
		struct rig *rig = rig_open();

		dice.state = unfinished_seed = seed;
		for (int i = 1; i <= 300; i++) {
			step(rig);
			if (i % 15 == 0)
				check_replay(rig, i % 30 == 0);
		}
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_log_rebuilds_the_state)};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	if (failures)
		print_error("MILLRACE_SEED=%" PRIu64 "\n", unfinished_seed);
	return failures;
}
