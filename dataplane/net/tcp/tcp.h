/* TCP as the rest of the stack sees it. */
#pragma once

#include "base/hash_table.h"
#include "dataplane/net/net.h"
#include "dataplane/net/rate_limit.h"

struct ip_packet;

/* Each connection is in one group, and each group but the last has a limit. */
enum tcp_group {
	TCP_GROUP_HALF_OPEN,
	TCP_GROUP_OPEN,
	TCP_GROUP_TIME_WAIT,
	TCP_GROUP_CLOSED, /* waiting for its owner to let go, or to send its reset */
	TCP_GROUP_COUNT,
};

struct tcp {
	struct transport transport;
	struct hash_table table; /* every connection that is not closed */

	struct list events;  /* connections with a handler to call, or to be freed, at the flush */
	struct list output;  /* connections that may have something to send */
	struct list starved; /* writers that found no pool, in the order of their turns */
	const struct tcp_connection *served; /* the starved writer whose turn it is */
	struct timer starved_timer;
	uint64_t review_ns; /* when hoarders are next looked for; 0 while no writer is starved */
	bool reviewed;	    /* since writers began to starve, so `owed_bytes` is current */

	uint32_t send_spans; /* what each direction holds of the pool */
	uint32_t receive_chunks;

	struct {
		struct list members; /* the oldest first */
		uint32_t count;
	} groups[TCP_GROUP_COUNT];

	struct list listeners;
	uint64_t cookies_until_ns; /* none that was sent is valid after this */
	uint64_t ports_chosen;
	struct rate_limit reset_limit;
};

void tcp_init(struct net_stack *stack);
void tcp_destroy(struct net_stack *stack);
void tcp_input(struct net_stack *stack, const struct ip_packet *packet);

/* Returns how many connections had handlers to run. */
unsigned tcp_flush(struct net_stack *stack);

/* An ICMP error, as an errno; `mtu` goes with -EMSGSIZE. False if it quotes nothing in flight. */
bool tcp_path_error(struct net_stack *stack, const struct net_flow *flow, uint32_t sequence,
		    int error, uint32_t mtu);

/* Empties the list of a neighbor that did not answer. */
void tcp_neighbor_failed(struct list *waiting);

void tcp_link_up(struct net_stack *stack);
