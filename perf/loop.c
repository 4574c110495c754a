#include "perf/loop.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/check.h"
#include "base/process.h"
#include "dataplane/port/port.h"
#include "dataplane/transport/sockets.h"
#include "nic-config/nic_file.h"

#define HEAP_LIMIT (4 * GIB)
#define CHUNK_SIZE (16 * KIB)
#define CHUNK_COUNT 2048
#define URING_ENTRIES 1024
#define BURST 256

#define LONGEST_SLEEP_NS (10 * NS_PER_MS)
#define GOODBYE_NS (20 * NS_PER_MS) /* for closed streams to tell their peers */

volatile sig_atomic_t loop_interrupted;

static int open_sockets(struct loop *loop, struct error *error)
{
	struct sockets_config config = {
		.uring = &loop->uring,
		.clock = &loop->clock,
		.timers = &loop->timers,
		.heap = &loop->heap,
		.span_pool = &loop->spans,
		.memory = &loop->memory,
		.max_connections = UINT32_MAX,
	};

	raise_open_file_limit();
	return sockets_create(&config, &loop->sockets, error);
}

static int open_ports(struct loop *loop, const char *path, struct error *error)
{
	struct nic_file *file = loop->nic_file = must_allocate(1, sizeof(*file));
	int result = nic_file_load(file, path, error);

	if (result < 0)
		return result;
	if (file->port_count == 0)
		return error_set(error, -EINVAL, "%s has no [port] section; add one, or drop --nic",
				 path);
	result = nic_file_verify_cores(file, error) ?: ports_open(&loop->ports, file, 1, error);
	if (result < 0)
		return result;
	if (nic_file_shard_core(file, 0) >= 0)
		pin_this_thread(nic_file_shard_core(file, 0));
	loop->memory = ports_memory(loop->ports, nic_file_shard_node(file, 0));
	return 0;
}

static void port_woke(struct uring_op *op, int result UNUSED, unsigned cqe_flags UNUSED)
{
	CONTAINER_OF(op, struct loop, port_wake)->port_watched = false;
}

static int open_transport(struct loop *loop, const char *nic_path, struct error *error)
{
	struct port_thread_resources resources = {&loop->clock, &loop->timers, &loop->heap,
						  &loop->spans};
	int result = nic_path ? open_ports(loop, nic_path, error) : 0;

	if (result == 0)
		result =
			span_pool_init(&loop->spans, &loop->memory, CHUNK_SIZE, CHUNK_COUNT, error);
	if (result < 0)
		return result;
	clock_update(&loop->clock);
	timers_init(&loop->timers, loop->clock.now_ns);
	loop->tls =
		tls_create(&(struct tls_config){.clock = &loop->clock, .timers = &loop->timers});
	if (!loop->tls)
		return error_set(error, -ENOMEM, "no memory for TLS");
	return nic_path ? port_thread_create(&loop->port_thread, loop->ports, 0, &resources, error)
			: open_sockets(loop, error);
}

int loop_open(struct loop *loop, const char *nic_path, struct error *error)
{
	*loop = (struct loop){.memory = memory_system(-1), .port_wake.done = port_woke};
	heap_init(&loop->heap, HEAP_LIMIT);

	int result = uring_init(&loop->uring, URING_ENTRIES, NULL, error);
	if (result < 0)
		return result;
	result = open_transport(loop, nic_path, error);
	if (result < 0)
		loop_close(loop);
	return result;
}

bool loop_await_links(struct loop *loop, uint64_t timeout_ns)
{
	uint64_t deadline_ns = loop->clock.now_ns + timeout_ns;

	for (unsigned i = 0; loop->ports && i < ports_count(loop->ports); i++) {
		LOOP_UNTIL(loop,
			   ports_link_up(loop->ports, i) || loop->clock.now_ns >= deadline_ns);
		if (!ports_link_up(loop->ports, i))
			loop_fail(loop,
				  "port %s has no link after %.3g s; check its cable, or start "
				  "the other end of its memif",
				  loop->nic_file->ports[i].name, (double)timeout_ns / NS_PER_S);
	}
	return !loop->failed;
}

void loop_stop(struct loop *loop)
{
	loop->failed = false;
	loop_sleep(loop, GOODBYE_NS);
	tls_destroy(loop->tls);
	loop->tls = NULL;
	sockets_destroy(loop->sockets);
	if (loop->port_thread)
		port_thread_destroy(loop->port_thread);
}

void loop_close(struct loop *loop)
{
	tls_destroy(loop->tls);
	uring_destroy(&loop->uring);
	span_pool_destroy(&loop->spans);
	if (loop->ports)
		ports_close(loop->ports);
	free(loop->nic_file);
	heap_trim(&loop->heap);
}

static unsigned work(struct loop *loop)
{
	unsigned done = loop->sockets ? uring_reap(&loop->uring, BURST)
				      : port_thread_poll(loop->port_thread);

	done += timers_fire(&loop->timers, loop->clock.now_ns, BURST);
	if (loop->alarm && loop->alarm->due_ns <= loop->clock.now_ns) {
		loop->alarm->fire(loop->alarm);
		done++;
	}
	done += tls_flush(loop->tls);
	if (!loop->sockets)
		return done + port_thread_flush(loop->port_thread);
	done += sockets_flush(loop->sockets);
	return done + uring_submit(&loop->uring);
}

static void sleep_on_port(struct loop *loop, uint64_t limit_ns)
{
	uint64_t allowed_ns = port_thread_begin_sleep(loop->port_thread);

	if (allowed_ns == 0) {
		sched_yield();
		return;
	}
	if (!loop->port_watched)
		io_uring_prep_poll_add(uring_prepare(&loop->uring, &loop->port_wake),
				       port_thread_fd(loop->port_thread), POLLIN);
	loop->port_watched = true;
	uring_wait(&loop->uring, MIN(limit_ns, allowed_ns));
	uring_reap(&loop->uring, BURST);
	port_thread_end_sleep(loop->port_thread);
}

static void rest(struct loop *loop)
{
	uint64_t now_ns = loop->clock.now_ns;
	uint64_t wake_ns = MIN(timers_next_ns(&loop->timers), now_ns + LONGEST_SLEEP_NS);

	if (loop->alarm)
		wake_ns = MIN(wake_ns, loop->alarm->due_ns);
	/* A bare spin would hold up the kernel worker that finishes a local broker's sync. */
	if (loop->spins || wake_ns <= now_ns)
		sched_yield();
	else if (loop->sockets)
		uring_wait(&loop->uring, wake_ns - now_ns);
	else
		sleep_on_port(loop, wake_ns - now_ns);
}

void loop_turn(struct loop *loop)
{
	uint64_t began_ns = loop->clock.now_ns;
	bool busy = work(loop) > 0;

	if (!busy)
		rest(loop);
	clock_update(&loop->clock);
	if (busy)
		loop->busy_ns += loop->clock.now_ns - began_ns;
	if (unlikely(loop_interrupted)) {
		loop_interrupted = 0;
		loop_fail(loop, "interrupted");
	}
}

bool loop_sleep(struct loop *loop, uint64_t duration_ns)
{
	uint64_t end_ns = loop->clock.now_ns + duration_ns;

	return LOOP_UNTIL(loop, loop->clock.now_ns >= end_ns);
}

void loop_fail(struct loop *loop, const char *format, ...)
{
	va_list arguments;

	if (loop->failed)
		return;
	loop->failed = true;
	va_start(arguments, format);
	vsnprintf(loop->error.text, sizeof(loop->error.text), format, arguments);
	va_end(arguments);
}

struct transport *loop_transport(struct loop *loop, const struct endpoint *peer)
{
	return loop->sockets ? sockets_transport(loop->sockets)
			     : port_thread_route(loop->port_thread, peer);
}
