/* CUBIC congestion control (RFC 9438). Windows are in bytes. */
#pragma once

#include "base/common.h"

#define CUBIC_INITIAL_SEGMENTS 10 /* RFC 6928 */

struct cubic {
	uint32_t window;
	uint32_t threshold;    /* slow start ends here */
	uint32_t plateau;      /* W_max */
	uint32_t prior_window; /* just before the last reduction */
	double reno_window;    /* W_est */
	double plateau_s;      /* K: when the curve reaches the plateau */
	uint64_t curve_ns;     /* how far along the curve the window is */
	uint64_t grown_ns;     /* when it last moved along; 0 while it rests */
	bool on_curve;
};

void cubic_init(struct cubic *cubic, uint32_t mss);

/* For an ACK of `bytes` that were sent while the window was the limit. */
void cubic_grow(struct cubic *cubic, uint32_t bytes, uint32_t mss, uint64_t rtt_ns,
		uint64_t now_ns);

/* Stops the curve's clock, while something other than the window is the limit. */
static inline void cubic_rest(struct cubic *cubic)
{
	cubic->grown_ns = 0;
}

/* Lowers the threshold after a loss. Recovery brings the window to it. */
void cubic_reduce(struct cubic *cubic, uint32_t mss);

/* Halves the window for each timeout's length of silence, down to the initial one (RFC 2861). */
void cubic_decay(struct cubic *cubic, uint32_t mss, uint64_t timeouts);
