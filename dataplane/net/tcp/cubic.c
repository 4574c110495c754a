#include "dataplane/net/tcp/cubic.h"

#include <math.h>

#define SCALE 0.4 /* C, in segments over seconds cubed */
#define BETA 0.7
#define RENO_ALPHA (3 * (1 - BETA) / (1 + BETA))
#define MAX_WINDOW (1U << 30)

void cubic_init(struct cubic *cubic, uint32_t mss)
{
	*cubic = (struct cubic){.window = CUBIC_INITIAL_SEGMENTS * mss, .threshold = MAX_WINDOW};
}

static void begin_curve(struct cubic *cubic, uint32_t mss)
{
	cubic->on_curve = true;
	cubic->plateau = MAX(cubic->plateau, cubic->window);
	cubic->plateau_s = cbrt((cubic->plateau - cubic->window) / (SCALE * mss));
	cubic->reno_window = cubic->window;
	cubic->curve_ns = 0;
	cubic->grown_ns = 0;
}

static double curve_at(const struct cubic *cubic, uint32_t mss, uint64_t time_ns)
{
	double from_plateau_s = (double)time_ns / NS_PER_S - cubic->plateau_s;

	return SCALE * mss * from_plateau_s * from_plateau_s * from_plateau_s + cubic->plateau;
}

static void avoid_congestion(struct cubic *cubic, uint32_t bytes, uint32_t mss, uint64_t rtt_ns)
{
	double window = cubic->window, share = MIN(bytes / window, 1);
	double alpha = cubic->reno_window < cubic->prior_window ? RENO_ALPHA : 1;

	cubic->reno_window += alpha * mss * share;
	if (curve_at(cubic, mss, cubic->curve_ns) < cubic->reno_window) {
		window = MAX(window, cubic->reno_window);
	} else {
		double target = curve_at(cubic, mss, cubic->curve_ns + rtt_ns);

		window += (MIN(MAX(target, window), 1.5 * window) - window) * share;
	}
	cubic->window = (uint32_t)MIN(window, MAX_WINDOW);
}

void cubic_grow(struct cubic *cubic, uint32_t bytes, uint32_t mss, uint64_t rtt_ns, uint64_t now_ns)
{
	if (cubic->window < cubic->threshold) {
		uint32_t step = MIN(bytes, cubic->threshold - cubic->window);

		cubic->window += step;
		bytes -= step;
	}
	if (bytes == 0)
		return;
	if (!cubic->on_curve)
		begin_curve(cubic, mss);
	if (cubic->grown_ns)
		cubic->curve_ns += now_ns - cubic->grown_ns;
	cubic->grown_ns = now_ns;
	avoid_congestion(cubic, bytes, mss, rtt_ns);
}

void cubic_reduce(struct cubic *cubic, uint32_t mss)
{
	uint32_t window = cubic->window;

	/* Fast convergence: a flow that fell short of its last plateau makes room for others. */
	cubic->plateau = window < cubic->plateau ? (uint32_t)(window * (1 + BETA) / 2) : window;
	cubic->prior_window = window;
	cubic->threshold = MAX((uint32_t)(window * BETA), 2 * mss);
	cubic->on_curve = false;
}

void cubic_decay(struct cubic *cubic, uint32_t mss, uint64_t timeouts)
{
	uint32_t initial = CUBIC_INITIAL_SEGMENTS * mss;

	if (cubic->window <= initial)
		return;
	cubic->threshold = MAX(cubic->threshold, cubic->window / 4 * 3);
	cubic->window = MAX(cubic->window >> MIN(timeouts, 31), initial);
	cubic->on_curve = false;
}
