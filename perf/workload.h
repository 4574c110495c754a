/* The shape of a load, and the loads that have names. Options can change any field. */
#pragma once

#include "base/common.h"

/* An idempotent producer may have no more, or the broker could not recognise a resent batch. */
#define WORKLOAD_MAX_IN_FLIGHT 5

struct workload {
	const char *name;
	const char *summary;
	uint64_t connections; /* each is one producer */
	uint64_t in_flight;
	uint64_t partitions;
	uint64_t batches; /* in a request, each for another partition */
	uint64_t records; /* in a batch */
	uint64_t record_size;
	uint64_t rate;		  /* requests a second, in all; 0 for a closed loop */
	uint64_t consumers;	  /* each reads every partition at the tail */
	uint64_t replicas;	  /* 0 for the broker's default */
	uint64_t backlog_bytes;	  /* of another topic, read from its start meanwhile */
	const char *topic_config; /* "KEY=VALUE", or NULL */
};

extern const struct workload workloads[];
extern const size_t workload_count;

/* In any letter case. NULL if there is none. */
const struct workload *workload_find(const char *name);

static inline uint64_t workload_request_records(const struct workload *workload)
{
	return workload->batches * workload->records;
}
