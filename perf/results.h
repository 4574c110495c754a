/* What a trial measured. */
#pragma once

#include "base/error.h"
#include "perf/hdr.h"

/* Counts over some time. */
struct tally {
	uint64_t elapsed_ns;
	uint64_t busy_ns; /* the generator's */
	uint64_t requests, records;
	uint64_t delivered_records; /* to all the tail consumers together */
	uint64_t backlog_bytes;
};

/* About a second of the load. */
struct interval {
	struct tally tally;
	uint64_t median_ns, p99_ns, max_ns;
};

enum limit {
	LIMIT_BROKER, /* or the network: whatever the generator was waiting for */
	LIMIT_GENERATOR,
	LIMIT_RATE, /* an open loop got the rate that it asked for */
};

struct results {
	bool measured; /* otherwise nothing below is of use */
	struct tally tally;
	struct hdr acknowledgement, delivery, lateness;
	struct interval *intervals;
	size_t interval_count;
	enum limit limit;
	uint64_t unsent_requests; /* had fallen due when the time was up */
	uint64_t retries;

	size_t broker_count;
	uint32_t replica_count;
	int16_t produce_version, fetch_version;

	/* These cover the warm-up too. */
	uint64_t acknowledged_records, read_back_records;
	bool check_passed;
	struct error check_problem;
};

static inline double tally_rate(const struct tally *tally, uint64_t count)
{
	return tally->elapsed_ns ? (double)count * NS_PER_S / (double)tally->elapsed_ns : 0;
}

static inline double tally_busy_share(const struct tally *tally)
{
	return tally_rate(tally, tally->busy_ns) / NS_PER_S;
}
