/* The machine's life, and what it does unasked: expiry, and following the topics. */
#include "dataplane/group/classic/classic.h"
#include "dataplane/group/consumer/consumer.h"
#include "dataplane/group/offsets/offsets.h"
#include "dataplane/group/records.h"
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/join_group.h"
#include "protocol/messages/leave_group.h"
#include "protocol/messages/offset_commit.h"
#include "protocol/messages/offset_delete.h"
#include "protocol/messages/sync_group.h"
#include "protocol/messages/txn_offset_commit.h"

/* A sweep pauses once it has looked at this many groups, members and offsets. */
#define SWEEP_STEP 2048
#define SWEEP_PAUSE_MS 1

static bool is_abandoned(const struct group *group)
{
	return group_size(group) == 0 && group->offsets.count == 0 &&
	       group->classic.state == CLASSIC_EMPTY && group->classic.invited.count == 0;
}

static void sweep(struct timer *timer)
{
	struct groups *groups = CONTAINER_OF(timer, struct groups, sweep);
	size_t work = 0;

	if (groups->unswept == 0 || groups->unswept > groups->by_id.count)
		groups->unswept = groups->by_id.count;
	for (; groups->unswept > 0 && work < SWEEP_STEP; groups->unswept--) {
		struct group *group = CONTAINER_OF(list_pop(&groups->all), struct group, link);

		list_append(&groups->all, &group->link);
		work += 1 + group_size(group) + group->offsets.count;
		offsets_expire(group);
		if (is_abandoned(group))
			group_delete(group);
	}
	machine_arm(groups->host, timer,
		    groups->unswept > 0 ? SWEEP_PAUSE_MS
					: groups->host->settings->offsets.retention_check_ms);
}

static void *create(struct machine_host *host)
{
	struct groups *groups = machine_allocate(host, 1, sizeof(*groups));

	groups->host = host;
	groups->topics_version = 1;
	groups->sweep.fire = sweep;
	list_init(&groups->all);
	return groups;
}

static void destroy(void *machine)
{
	struct groups *groups = machine;

	timer_cancel(&groups->sweep);
	list_for_each(link, &groups->all)
		group_free(CONTAINER_OF(link, struct group, link));
	hash_table_destroy(&groups->by_id);
	hash_table_destroy(&groups->transactions);
	machine_free(groups->host, groups);
}

static void start(void *machine)
{
	struct groups *groups = machine;

	list_for_each(link, &groups->all) {
		struct group *group = CONTAINER_OF(link, struct group, link);

		if (group->is_consumer)
			consumer_start(group);
		else
			classic_start(group);
	}
	offsets_follow_deletions(groups, NULL);
	machine_arm(groups->host, &groups->sweep,
		    groups->host->settings->offsets.retention_check_ms);
}

static void follow(void *machine, const struct delta *delta)
{
	struct groups *groups = machine;
	bool deleted = false;

	for (size_t i = 0; i < delta->topic_count; i++) {
		const struct topic_change *change = &delta->topics[i];

		deleted |= !change->after;
		if (!change->before || !change->after ||
		    change->before->partition_count != change->after->partition_count)
			groups->topics_version++;
	}
	groups->topics_version += delta->acls_changed;
	if (deleted)
		offsets_follow_deletions(groups, delta->before);
}

/* An offset's, whose group and topic have empty names. */
static const uint8_t unused_key[] = {0, KEY_OFFSET, 0, 0, 0, 0, 0, 0, 0, 0};

static bool writes(int16_t api_key)
{
	return api_key == OFFSET_COMMIT_API_KEY || api_key == TXN_OFFSET_COMMIT_API_KEY ||
	       api_key == OFFSET_DELETE_API_KEY || api_key == JOIN_GROUP_API_KEY ||
	       api_key == SYNC_GROUP_API_KEY || api_key == LEAVE_GROUP_API_KEY ||
	       api_key == DELETE_GROUPS_API_KEY;
}

const struct machine_type groups_machine = {
	.topic = OFFSETS_TOPIC,
	.unused_key = {unused_key, sizeof(unused_key)},
	.writes = writes,
	.create = create,
	.destroy = destroy,
	.replay = records_replay,
	.replay_marker = offsets_end_transaction,
	.start = start,
	.follow = follow,
};
