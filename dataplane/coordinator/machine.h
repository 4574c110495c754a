/*
 * The contract between a coordinator's state machine and its host. A machine holds the state of one
 * partition of an internal topic, and does no I/O, so a test can be its host.
 *
 * A machine changes its state first, and then writes the records that would change it likewise.
 * The host lets a reply go only when every record written before it is committed. If a write
 * fails, the host fails those replies, destroys the machine, and loads another from the log. So
 * nothing is ever undone, and no client hears of state that could be lost.
 */
#pragma once

#include "base/clock.h"
#include "base/timer.h"
#include "control/access/authorizer.h"
#include "control/metadata/delta.h"
#include "protocol/errors.h"
#include "protocol/record.h"
#include "protocol/wire.h"

/* A machine refuses a request that would need a much larger record than this. */
#define MACHINE_RECORD_LIMIT (4 * MIB)

/* One request. The machine ends it once: by a reply or a refusal, now or after parking it. */
struct call {
	const void *body;
	int16_t version;
	const struct message_type *response_type;
	struct slice client_id, client_host;
	/* Zeroed without an authorizer. The group or transactional id has been checked already. */
	struct identity caller;
	int16_t api_key;
	enum acl_operation on_topics; /* what the API takes on each topic that it names */
	unsigned denials;
	struct call **parked; /* the machine's pointer to it, while it waits */
};

/*
 * Shared by a shard's machines of one type. The limit is applied as a request is admitted, and not
 * to each allocation: a change is then never left half made, and a log can always be loaded.
 */
struct machine_memory {
	struct heap heap;
	size_t limit;
	size_t charged; /* counts against the limit, beside what is allocated */
};

struct machine_host {
	const struct clock *clock;
	struct timers *timers;
	const struct settings *settings;
	const struct image *const *image; /* good until the machine returns */
	struct machine_memory *memory;

	/* All copy what they are given, and none calls back. A null value is a tombstone. */
	void (*write)(struct machine_host *host, struct slice key, struct slice value);
	void (*reply)(struct machine_host *host, struct call *call, const void *response);
	void (*refuse)(struct machine_host *host, struct call *call, int16_t error);
	/* A record that counts only if the producer's transaction commits. */
	void (*write_pending)(struct machine_host *host, struct slice key, struct slice value,
			      int64_t producer_id, int16_t producer_epoch);

	int32_t epoch;		     /* of the leadership that the machine belongs to */
	uint64_t written, committed; /* counts of records, which only grow */
	void *outlet;		     /* whatever else its type needs of the shard */
};

struct machine_type {
	const char *topic;
	/* A key that never has a value, so that the host can write a tombstone to no effect. */
	struct slice unused_key;
	/* Whether a call of this API is there to write, and so is of no use while nothing can be.
	 */
	bool (*writes)(int16_t api_key);
	void *(*create)(struct machine_host *host);
	/* Cancels its timers. Parked calls are the host's to end, and it has done so. */
	void (*destroy)(void *machine);

	/* The producer id is NO_PRODUCER_ID outside a transaction. False if it cannot be read. */
	bool (*replay)(void *machine, const struct record *record, int64_t producer_id);
	/* Also called once it has started, as each marker is written. */
	void (*replay_marker)(void *machine, int64_t producer_id, bool committed); /* or NULL */

	/* The log has been replayed. Only from here on may it write, arm timers and get calls. */
	void (*start)(void *machine);
	void (*follow)(void *machine, const struct delta *delta); /* or NULL */
	void (*committed)(void *machine); /* the host's count may have grown; or NULL */
};

/* Keeps a call in `*slot`. The host may end it at any time, and then clears the slot. */
static inline void call_park(struct call *call, struct call **slot)
{
	*slot = call;
	call->parked = slot;
}

/* For the host, as a call ends. */
static inline void call_unpark(struct call *call)
{
	if (call->parked)
		*call->parked = NULL;
	call->parked = NULL;
}

/* Whether the caller may do to a topic what the API takes. Quiet, for hiding things. */
static inline bool call_may_use(const struct machine_host *host, const struct call *call,
				struct slice topic)
{
	return !call->caller.checked ||
	       authorizer_allows(*host->image, &call->caller, call->on_topics, ACL_TOPIC, topic);
}

/* The same as Kafka's error code or KAFKA_NONE, and a denial is logged. */
int16_t call_topic_denial(const struct machine_host *host, struct call *call, struct slice topic);

static inline void machine_arm(struct machine_host *host, struct timer *timer, int64_t delay_ms)
{
	timer_arm(host->timers, timer,
		  host->clock->now_ns + (uint64_t)MIN(MAX(delay_ms, 0), UINT32_MAX) * NS_PER_MS);
}

void machine_memory_init(struct machine_memory *memory, size_t limit);

/* Whether state may grow by this much. Ask before a change that a client could repeat. */
bool machine_has_room(struct machine_host *host, size_t bytes) MUST_USE;

/* The same for those who are there already, and who may take an eighth more than the limit. */
bool machine_has_reserve(struct machine_host *host, size_t bytes) MUST_USE;

/* Zeroed, and never NULL. */
void *machine_allocate(struct machine_host *host, size_t count, size_t size)
	__attribute__((returns_nonnull));

static inline void machine_free(struct machine_host *host, const void *memory)
{
	heap_free(&host->memory->heap, (void *)memory);
}

/* Makes `*kept` a copy of `value`, which may be null, and frees what it held. */
void machine_keep(struct machine_host *host, struct slice *kept, struct slice value);

/* Declares an arena that is released at the end of its scope. */
#define SCRATCH(name, host)                                        \
	__attribute__((cleanup(arena_release))) struct arena name; \
	arena_init(&name, &(host)->memory->heap, SIZE_MAX, NULL, 0)

/* Zeroed, and never NULL. */
void *scratch_allocate(struct arena *scratch, size_t count, size_t size)
	__attribute__((returns_nonnull));
#define SCRATCH_ARRAY(scratch, type, count) \
	((type *)scratch_allocate(scratch, (size_t)(count), sizeof(type)))

/* A record's key or value is a message that follows a 16-bit number: its kind, or its version. */
struct slice machine_encode(struct arena *scratch, int16_t number, const struct message_type *type,
			    const void *message, int16_t version);

/* Kafka's choice of partition for a group or a transactional id. */
int32_t machine_partition_of(struct slice key, int32_t partition_count);
