/* The round-trip time, and the retransmission timeout that follows from it (RFC 6298). */
#pragma once

#include "base/common.h"

#define RTO_INITIAL_NS NS_PER_S
#define RTO_MAX_NS (60 * NS_PER_S)
#define RTT_LEAST_LIFE_NS (300 * NS_PER_S) /* so that a longer path is noticed */

/* A zeroed one has no sample. */
struct rtt {
	uint64_t smoothed_ns, variation_ns;
	uint64_t least_ns, least_until_ns;
};

/* For a sample in whole ticks of the timestamp clock, too coarse to be the least. */
static inline void rtt_sample_coarse(struct rtt *rtt, uint64_t sample_ns)
{
	uint64_t smoothed_ns = rtt->smoothed_ns;

	sample_ns = MAX(sample_ns, NS_PER_US);
	if (smoothed_ns == 0) {
		rtt->smoothed_ns = sample_ns;
		rtt->variation_ns = sample_ns / 2;
		return;
	}
	uint64_t error_ns = MAX(sample_ns, smoothed_ns) - MIN(sample_ns, smoothed_ns);
	rtt->variation_ns = (3 * rtt->variation_ns + error_ns) / 4;
	rtt->smoothed_ns = (7 * smoothed_ns + sample_ns) / 8;
}

static inline void rtt_sample(struct rtt *rtt, uint64_t sample_ns, uint64_t now_ns)
{
	rtt_sample_coarse(rtt, sample_ns);
	if (sample_ns <= rtt->least_ns || now_ns >= rtt->least_until_ns) {
		rtt->least_ns = sample_ns;
		rtt->least_until_ns = now_ns + RTT_LEAST_LIFE_NS;
	}
}

/*
 * The floor bounds the allowance for variation and not the sum, so that a long, steady path keeps
 * a margin for a delayed ACK.
 */
static inline uint64_t rtt_timeout_ns(const struct rtt *rtt, uint64_t floor_ns, unsigned backoff)
{
	uint64_t timeout_ns = rtt->smoothed_ns
				      ? rtt->smoothed_ns + MAX(4 * rtt->variation_ns, floor_ns)
				      : MAX(RTO_INITIAL_NS, floor_ns);

	return MIN(MIN(timeout_ns, RTO_MAX_NS) << MIN(backoff, 16), RTO_MAX_NS);
}
