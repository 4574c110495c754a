/* The ports of a NIC file, with Millrace's own TCP stack on the sender's thread. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "base/logger.h"
#include "base/process.h"
#include "client/network/carrier.h"
#include "dataplane/port/port.h"
#include "nic-config/nic_file.h"

#define CHUNK_SIZE (16 * KIB)
#define CHUNK_COUNT 1024
#define GOODBYE_NS (20 * NS_PER_MS) /* for closed streams to tell their peers */
#define GOODBYE_STEP_NS NS_PER_MS
#define TIMER_BURST 64

struct port_carrier {
	struct carrier carrier;
	struct carrier_config config;
	struct nic_file file;
	struct ports *ports;
	struct port_thread *thread;
	struct memory memory;
	struct span_pool spans;
	unsigned polled; /* the work of this turn's poll */
	bool asleep;
};

static struct port_carrier *ports_of(struct carrier *carrier)
{
	return CONTAINER_OF(carrier, struct port_carrier, carrier);
}

static struct transport *route(struct carrier *carrier, const struct endpoint *peer)
{
	return port_thread_route(ports_of(carrier)->thread, peer);
}

static int watch_ports(struct port_carrier *self, int operation, uint32_t events)
{
	return epoll_ctl(self->config.epoll_fd, operation, port_thread_fd(self->thread),
			 &(struct epoll_event){.events = events | EPOLLONESHOT});
}

static void end_wait(struct port_carrier *self)
{
	struct epoll_event events[2];

	if (!self->asleep)
		return;
	epoll_wait(self->config.epoll_fd, events, ARRAY_SIZE(events), 0);
	port_thread_end_sleep(self->thread);
	self->asleep = false;
}

static uint64_t prepare_wait(struct carrier *carrier)
{
	struct port_carrier *self = ports_of(carrier);

	if (self->file.poll == NIC_POLL_BUSY || self->asleep)
		return 0;

	uint64_t allowed_ns = port_thread_begin_sleep(self->thread);
	self->asleep = allowed_ns > 0;
	if (self->asleep)
		watch_ports(self, EPOLL_CTL_MOD, EPOLLIN);
	return allowed_ns;
}

/* With ppoll, since a port that has no interrupt naps for less than epoll's millisecond. */
static void await_work(struct port_carrier *self, uint64_t wait_ns)
{
	struct timespec limit = {(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)};

	ppoll(&(struct pollfd){.fd = self->config.epoll_fd, .events = POLLIN}, 1, &limit, NULL);
}

static void poll_ports(struct carrier *carrier, uint64_t wait_ns)
{
	struct port_carrier *self = ports_of(carrier);

	if (wait_ns > 0)
		await_work(self, wait_ns);
	end_wait(self);
	clock_update(self->config.clock);
	self->polled = port_thread_poll(self->thread);
}

static bool flush(struct carrier *carrier)
{
	struct port_carrier *self = ports_of(carrier);

	return port_thread_flush(self->thread) + self->polled > 0;
}

static void say_goodbye(struct port_carrier *self)
{
	const struct clock *clock = self->config.clock;

	for (uint64_t end_ns = clock_monotonic_ns() + GOODBYE_NS; clock->now_ns < end_ns;) {
		poll_ports(&self->carrier, 0);
		timers_fire(self->config.timers, clock->now_ns, TIMER_BURST);
		if (!flush(&self->carrier))
			nanosleep(&(struct timespec){.tv_nsec = GOODBYE_STEP_NS}, NULL);
	}
}

static void close_ports(struct carrier *carrier)
{
	struct port_carrier *self = ports_of(carrier);

	if (self->thread) {
		say_goodbye(self);
		port_thread_destroy(self->thread);
	}
	span_pool_destroy(&self->spans);
	if (self->ports)
		ports_close(self->ports);
	free(self);
}

static int load_file(struct nic_file *file, const char *path, struct error *error)
{
	if (nic_file_load(file, path, error) || nic_file_verify_cores(file, error))
		return error_wrap(error, -EINVAL, "nic.config");
	if (file->port_count == 0)
		return error_set(error, -EINVAL, "nic.config: %s has no [port] section", path);
	return 0;
}

static int start(struct port_carrier *self, struct error *error)
{
	const struct carrier_config *config = &self->config;
	struct port_thread_resources resources = {config->clock, config->timers, config->heap,
						  &self->spans};
	int result = load_file(&self->file, config->nic_path, error)
			     ?: ports_open(&self->ports, &self->file, 1, error);

	if (result < 0)
		return result;
	if (config->owns_thread && nic_file_shard_core(&self->file, 0) >= 0)
		pin_this_thread(nic_file_shard_core(&self->file, 0));
	self->memory = ports_memory(self->ports, nic_file_shard_node(&self->file, 0));
	clock_update(config->clock);
	result = span_pool_init(&self->spans, &self->memory, CHUNK_SIZE, CHUNK_COUNT, error)
			 ?: port_thread_create(&self->thread, self->ports, 0, &resources, error);
	if (result == 0 && watch_ports(self, EPOLL_CTL_ADD, 0) < 0)
		return error_set(error, -EIO, "cannot wait for the ports: %m");
	return result;
}

int port_carrier_open(const struct carrier_config *config, struct carrier **opened,
		      struct error *error)
{
	static const struct carrier_ops ops = {route, prepare_wait, poll_ports, flush, close_ports};
	struct port_carrier *self = calloc(1, sizeof(*self));

	if (!self)
		return error_set(error, -ENOMEM, "no memory for the ports");
	self->carrier.ops = &ops;
	self->config = *config;
	/* The ports log to standard error, which is not ours to use unless we are asked. */
	if (!getenv("MILLRACE_DPDK_LOG"))
		logger_set_level(LOGGER_OFF);

	int result = start(self, error);
	if (result < 0)
		close_ports(&self->carrier);
	else
		*opened = &self->carrier;
	return result;
}
