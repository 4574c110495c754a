#include "storage/tools/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define TERMINAL_INTERVAL_NS (250 * NS_PER_MS)
#define LOG_INTERVAL_NS (5 * NS_PER_S)
/* The clock is read only this often. */
#define STRIDE_BYTES MIB

struct progress progress_begin(const char *verb, uint64_t total_bytes)
{
	uint64_t now_ns = clock_monotonic_ns();

	return (struct progress){.verb = verb,
				 .total_bytes = total_bytes,
				 .began_ns = now_ns,
				 .due_ns = now_ns + NS_PER_S,
				 .on_terminal = isatty(STDERR_FILENO)};
}

static void draw(struct progress *progress, uint64_t now_ns)
{
	double done = (double)progress->done_bytes / MIB;
	double total = (double)MAX(progress->total_bytes, progress->done_bytes) / MIB;
	double rate = done * NS_PER_S / (double)(now_ns - progress->began_ns);

	progress_clear(progress);
	fprintf(stderr, "%s %.0f of %.0f MiB (%.0f%%), %.0f MiB/s, about %.0f s left%s",
		progress->verb, done, total, 100 * done / total, rate, (total - done) / rate,
		progress->on_terminal ? "" : "\n");
	progress->drawn = progress->on_terminal;
	progress->due_ns =
		now_ns + (progress->on_terminal ? TERMINAL_INTERVAL_NS : LOG_INTERVAL_NS);
}

void progress_add(struct progress *progress, uint64_t bytes)
{
	uint64_t before = progress->done_bytes;

	progress->done_bytes += bytes;
	if (before / STRIDE_BYTES == progress->done_bytes / STRIDE_BYTES)
		return;

	uint64_t now_ns = clock_monotonic_ns();
	if (now_ns >= progress->due_ns)
		draw(progress, now_ns);
}

void progress_clear(struct progress *progress)
{
	if (progress->drawn)
		fputs("\r\033[K", stderr);
	progress->drawn = false;
}
