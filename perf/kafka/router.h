/*
 * Keeps one client connected to the leaders of its partitions, with a *route* to each such broker.
 *
 * Any trouble drops all its routes, and a little later it builds new ones from fresh metadata. That
 * is blunt, but leaves a client just one way to recover. It fails the loop after the cluster's
 * timeout with no progress.
 */
#pragma once

#include "perf/kafka/cluster.h"

struct router;

/* The first member of a client's own, larger struct, which starts zeroed. */
struct route {
	struct connection connection;
	struct router *router;
	int32_t broker_id;
	uint32_t *members; /* the router's partitions that this broker leads, as indexes */
	uint32_t member_count;
	struct link link;
};

struct router_ops {
	size_t route_size;
	void (*ready)(struct route *route);
	void (*replied)(struct route *route, const void *response);
	void (*writable)(struct route *route); /* may be NULL */
	void (*release)(struct route *route);  /* may be NULL; for every route, ready or not */
};

struct router {
	/* Set these, zero the rest, and start it. */
	const struct router_ops *ops;
	struct cluster *cluster;
	const struct topic *topic;
	const uint32_t *partitions; /* NULL for 0, 1, 2 and so on */
	uint32_t partition_count;

	struct list routes;
	bool broken;
	uint64_t retries;
	uint64_t troubled_since_ns; /* 0 when all is well */
	struct timer timer;
	char trouble[256];
};

void router_start(struct router *router);
/* Does nothing to one that was not started. */
void router_stop(struct router *router);

/* Whether every route is ready for requests. */
bool router_ready(const struct router *router);

/* Retries or fails the loop, as the code deserves. */
void router_refused(struct route *route, int32_t partition, int code, struct slice message);

/* Fails the loop, for a reply that does not answer its request. */
void router_misanswered(struct route *route);

static inline void router_progressed(struct router *router)
{
	router->troubled_since_ns = 0;
}

static inline uint32_t router_partition(const struct router *router, uint32_t index)
{
	return router->partitions ? router->partitions[index] : index;
}
