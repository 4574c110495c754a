/*
 * Kafka's protocol on one shard: its listeners and connections, and what their requests share.
 *
 * A request goes through intake.c (framing and admission), served.c (the table of APIs), a file in
 * handlers/ or fetch/, and output.c (replies, in order).
 */
#pragma once

#include <stdatomic.h>

#include "dataplane/api/census.h"
#include "dataplane/api/sasl/session.h"
#include "dataplane/api/tally.h"
#include "dataplane/partition/table.h"
#include "protocol/codec.h"

#define API_COUNTERS(X)                                                                        \
	X(connections_accepted, "Connections accepted")                                        \
	X(connections_refused, "Connections refused at a limit, or for want of memory")        \
	X(closed_idle, "Connections closed at connections.max.idle.ms")                        \
	X(closed_bad_size, "Connections closed for a frame's declared size")                   \
	X(closed_malformed, "Connections closed for a request that could not be decoded")      \
	X(closed_unsupported, "Connections closed for an API or a version that is not served") \
	X(closed_unproved,                                                                     \
	  "Connections closed for acting as a broker without the cluster's secret")            \
	X(closed_unauthenticated, "Connections closed for a request out of turn in a login")   \
	X(closed_slow_login, "Connections closed for not logging in soon enough")              \
	X(closed_session_ended, "Connections closed for a request after their login ran out")  \
	X(logins, "SASL logins and re-authentications that succeeded")                         \
	X(logins_refused, "SASL logins and re-authentications that failed")                    \
	X(closed_no_memory, "Connections closed for a request that needed too much memory")    \
	X(closed_stalled, "Connections closed for holding memory idle while others needed it") \
	X(closed_failed_produce, "Connections closed because a produce with acks=0 failed")    \
	X(denials, "Operations that a shard denied for want of an ACL")                        \
	X(throttles, "Times that a connection was muted for exceeding a quota")                \
	X(throttled_ns, "Time that connections were to stay muted for")                        \
	X(requests, "Requests begun")                                                          \
	X(assembled_frames, "Requests that arrived in several pieces")                         \
	X(memory_waits, "Times that a connection was paused for want of memory")               \
	X(fetch_looks, "Times that a fetch asked a partition for its state")                   \
	X(refused_batches, "Batches that were answered with an error")

struct api_counters {
	API_COUNTERS(COUNTER_FIELD)
};

extern const struct counter_table api_counter_table;

/* One of the broker's listeners, and the paths that carry it. */
struct listener_plan {
	const struct listener_setting *setting;
	struct endpoint address;
	bool on_sockets;
	uint32_t on_ports; /* a bit for each */
};

/* What every shard's service has in common. Only the atomics change. */
struct service_shared {
	const struct settings *settings;
	const struct listener_plan *listeners; /* one for each in the settings */
	const struct keyring *keyring;
	/* These three only for code that runs on the control thread. */
	struct control *control;
	struct mailbox *control_mailbox;
	struct token_keys *token_keys;

	struct ledger *ledger;
	struct census census;
	_Atomic uint64_t shortage_ns; /* when a shard last had too little memory */
};

/*
 * Memory for requests. Other brokers have their own, or produces that wait for replication could
 * hold all that replication needs in order to finish them.
 */
struct allowance {
	struct heap requests, frames;
	bool overdrawn; /* one frame at a time may exceed the frames' heap */
};

/* Producer ids that this shard may hand out. */
struct producer_ids {
	int64_t next, end;
	struct list waiting;
};

struct service {
	struct shard *shard;
	struct partition_table *partitions;
	struct service_shared *shared;
	const struct settings *settings;

	struct allowance for_clients, for_peers, for_strangers;
	struct strangers strangers;
	struct heap sessions;
	struct codecs codecs;
	uint64_t turn_ns, decompressed_before_turn;
	size_t reply_bytes;
	struct producer_ids producer_ids;
	uint64_t acl_changes;

	struct list listeners;
	struct list connections;
	size_t connection_count;
	struct limits limits;
	uint64_t tls_quiet_until_ns; /* failed handshakes are logged only now and then */
	size_t session_count; /* a session outlives its connection until its watches are home */

	/* See pressure.h. */
	struct list starved, holding, long_polls;
	struct timer retry_timer, sweep_timer;

	struct api_counters counters;
	struct request_tally tally;
};

void service_init(struct service *service, struct partition_table *partitions,
		  struct service_shared *shared);
void service_destroy(struct service *service);

/* Only once the partition table has an image. */
int service_listen(struct service *service, struct error *error) MUST_USE;

/* For each delta, just before the partition table moves on to its image. */
void service_follow(struct service *service, const struct delta *delta);

/* Stops listening and reading. Each connection closes once its requests are answered. */
void service_drain(struct service *service);

/* Resets the connections that are left. */
void service_abort(struct service *service);

/* With nothing left, no other thread holds anything of this service's. */
static inline bool service_drained(const struct service *service)
{
	return service->connection_count == 0 && service->session_count == 0;
}
