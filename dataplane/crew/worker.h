/* One shard's thread, and what it runs. Private to this folder. */
#pragma once

#include <pthread.h>

#include "dataplane/crew/crew.h"

struct worker {
	struct shard shard;
	struct partition_table partitions;
	struct service service;
};

/* What the control thread knows of a worker. */
struct post {
	struct crew *crew;
	unsigned index;
	pthread_t thread;
	struct worker *worker; /* allocated by its own thread, so on its own NUMA node */
	int result;
	struct error error;
};

struct crew {
	struct crew_options options;
	struct service_shared shared;
	unsigned count;
	struct post *posts;
	struct partition_table **tables;
	pthread_barrier_t started;	/* the workers and the control thread */
	pthread_barrier_t disconnected; /* the workers */

	struct publisher publisher;
	const struct image *image; /* the last that was handed out */
	bool closing;		   /* the shards take no more errands but those of the stop */

	void (*serving)(void *context, const struct error *error);
	void (*stopped)(void *context);
};

/* Starts the post's thread, which sets its result and then waits at `started`. */
int worker_start(struct post *post, struct error *error) MUST_USE;

/* Adds the shards and the ports to `millrace status`. */
void crew_add_status(struct crew *crew);
