#include "dataplane/port/queue/sleep.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "dataplane/port/device/kind.h"
#include "dataplane/port/queue/receive.h"
#include "dataplane/port/queue/transmit.h"

/* Nothing says when a full device has room again. */
#define RETRY_SEND_NS (50 * NS_PER_US)
/* A polled device is left for an eighth of the time that it has been quiet, within these. */
#define SHORTEST_POLL_NS (20 * NS_PER_US)
#define LONGEST_POLL_NS NS_PER_MS
/* Bounds the harm of a NIC whose interrupt is lost, or is not wired up. */
#define INTERRUPT_LIMIT_NS (10 * NS_PER_MS)

static bool watch_fd(struct sleeper *sleeper, int fd, uint32_t events)
{
	struct epoll_event event = {.events = events, .data.fd = fd};

	return fd >= 0 && epoll_ctl(sleeper->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

int sleeper_init(struct sleeper *sleeper, struct ports *ports, unsigned index,
		 const struct clock *clock, struct error *error)
{
	*sleeper = (struct sleeper){
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.mailbox = ports->mail ? mail_system_mailbox(ports->mail, index) : NULL,
		.clock = clock,
	};
	ports_for_each(port, ports)
		sleeper->watches[sleeper->watch_count++] =
			(struct queue_watch){.queue = port->queues[index], .fd = -1};
	/* An eventfd has an edge for every write, so these need never be read. */
	if (watch_fd(sleeper, ports->notice_fds[index], EPOLLIN | EPOLLET) &&
	    (!sleeper->mailbox ||
	     watch_fd(sleeper, mailbox_fd(sleeper->mailbox), EPOLLIN | EPOLLET)))
		return 0;
	return error_set(error, -EMFILE, "cannot make an epoll set; raise ulimit -n");
}

void sleeper_destroy(struct sleeper *sleeper)
{
	if (sleeper->epoll_fd >= 0)
		close(sleeper->epoll_fd);
}

static enum wake_source choose_source(struct sleeper *sleeper, struct queue_watch *watch)
{
	const struct queue *queue = watch->queue;
	const struct port *port = queue->port;
	const struct device *device = &port->devices[0];
	bool has_descriptor = device->kind->queue_fd;

	if (!queue_may_burst(queue))
		return WAKE_BY_NOTHING;
	if (port->config->bond || !(has_descriptor || port->interrupts))
		return WAKE_BY_TIME;

	int fd = has_descriptor ? device->kind->queue_fd(device, queue->index)
				: rte_eth_dev_rx_intr_ctl_q_get_fd(port->id, queue->index);
	if (!watch_fd(sleeper, fd, has_descriptor ? EPOLLIN : EPOLLIN | EPOLLET))
		return WAKE_BY_TIME;
	watch->fd = fd;
	return has_descriptor ? WAKE_BY_DESCRIPTOR : WAKE_BY_INTERRUPT;
}

/* Done on the way to sleep, so a thread that never sleeps adds nothing to the kernel's path. */
static void refresh_watch(struct sleeper *sleeper, struct queue_watch *watch)
{
	if (watch->flags == watch->queue->known_flags)
		return;
	if (watch->fd >= 0)
		epoll_ctl(sleeper->epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	watch->fd = -1;
	watch->flags = watch->queue->known_flags;
	watch->source = choose_source(sleeper, watch);
}

static uint64_t polling_limit(const struct sleeper *sleeper)
{
	uint64_t quiet_ns = sleeper->clock->now_ns - sleeper->last_packet_ns;

	return MIN(MAX(quiet_ns / 8, SHORTEST_POLL_NS), LONGEST_POLL_NS);
}

static uint64_t receive_limit(const struct sleeper *sleeper, struct queue_watch *watch)
{
	struct queue *queue = watch->queue;

	if (watch->source == WAKE_BY_INTERRUPT) {
		/* A packet that came just before this raised no interrupt. */
		if (rte_eth_dev_rx_intr_enable(queue->port->id, queue->index) == 0)
			return receive_fetch(queue) ? 0 : INTERRUPT_LIMIT_NS;
		watch->source = WAKE_BY_TIME;
	}
	return watch->source == WAKE_BY_TIME ? polling_limit(sleeper) : TIMER_NEVER;
}

static uint64_t queue_limit(struct sleeper *sleeper, struct queue_watch *watch)
{
	struct queue *queue = watch->queue;

	if (queue->burst_count > 0 || port_flags(queue->port) != queue->known_flags ||
	    (net_pending(queue->stack) && !queue->blocked))
		return 0;
	refresh_watch(sleeper, watch);

	uint64_t limit = receive_limit(sleeper, watch);
	return queue->blocked || transmit_waiting(queue) ? MIN(limit, RETRY_SEND_NS) : limit;
}

static void disable_interrupts(struct sleeper *sleeper)
{
	for (unsigned i = 0; i < sleeper->watch_count; i++) {
		const struct queue *queue = sleeper->watches[i].queue;

		if (sleeper->watches[i].source == WAKE_BY_INTERRUPT && queue_may_burst(queue))
			rte_eth_dev_rx_intr_disable(queue->port->id, queue->index);
	}
}

uint64_t sleeper_begin(struct sleeper *sleeper)
{
	uint64_t limit = TIMER_NEVER;

	for (unsigned i = 0; limit > 0 && i < sleeper->watch_count; i++) {
		uint64_t allowed = queue_limit(sleeper, &sleeper->watches[i]);

		limit = MIN(limit, allowed);
	}
	if (limit > 0 && (!sleeper->mailbox || mailbox_begin_sleep(sleeper->mailbox)))
		return limit;
	disable_interrupts(sleeper);
	return 0;
}

void sleeper_end(struct sleeper *sleeper)
{
	struct epoll_event events[NIC_MAX_PORTS + 2];

	if (sleeper->mailbox)
		mailbox_end_sleep(sleeper->mailbox);
	disable_interrupts(sleeper);
	/* Uses up the edges. The next turn looks at every source anyway. */
	epoll_wait(sleeper->epoll_fd, events, ARRAY_SIZE(events), 0);
}
