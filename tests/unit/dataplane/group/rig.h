/* A host for the groups' machine, with a clock that is moved by hand and a log in memory. */
#pragma once

#include "dataplane/group/consumer/consumer.h"
#include "protocol/messages/consumer_group_heartbeat.h"
#include "protocol/messages/join_group.h"
#include "tests/unit/unit.h"

#define RIG_LOG_MAX 65536

struct rig {
	struct machine_host host;
	struct clock clock;
	struct timers timers;
	struct settings settings;
	const struct image *image;
	struct machine_memory memory;
	struct groups *groups;
	struct arena arena; /* the log and the answers, until the rig is closed */
	struct heap heap;
	struct record log[RIG_LOG_MAX];
	size_t log_size;
};

struct answer {
	struct call call;
	bool ended;
	int16_t refusal;
	const void *response;
};

/* With the topics "a" and "b", of 4 and 3 partitions. Closing checks that nothing leaked. */
struct rig *rig_open(void);
void rig_close(struct rig *rig);

void rig_pass(struct rig *rig, int64_t ms);
void rig_set_topic(struct rig *rig, const char *name, int32_t partitions); /* 0 deletes it */

/* A machine, not started, that has replayed the log, or only each key's last record. */
struct groups *rig_replay(struct rig *rig, bool compacted);

/* A classic member with a session of 10 s and a rebalance timeout of 30 s. */
struct answer *rig_join(struct rig *rig, const char *group, struct slice member_id,
			const char *instance_id);
struct answer *rig_join_with(struct rig *rig, const char *group, struct slice member_id,
			     const char *instance_id, struct slice metadata);
struct answer *rig_sync(struct rig *rig, const char *group, struct slice member_id);
struct answer *rig_beat(struct rig *rig, const struct consumer_group_heartbeat_request *asked);
void rig_commit(struct rig *rig, const char *group, const char *topic, int32_t partition,
		int64_t offset);
void rig_delete(struct rig *rig, const char *group);
