#include "base/mailbox.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/check.h"
#include "base/prefetch.h"

#define RING_SLOTS 512
#define PREFETCH_BYTES 256
#define PREFETCH_AHEAD 2 /* messages, for a payload; twice as many for the message itself */

struct ring {
	/* The sender's own. */
	_Alignas(CACHE_LINE) struct message *waiting;
	struct message *last_waiting;
	unsigned known_taken;

	_Alignas(CACHE_LINE) atomic_uint published;
	_Alignas(CACHE_LINE) atomic_uint taken;
	_Alignas(CACHE_LINE) struct message *slots[RING_SLOTS];
};

struct mailbox {
	_Alignas(CACHE_LINE) struct mail_system *system;
	unsigned index;
	unsigned waiting_count;

	_Alignas(CACHE_LINE) atomic_bool asleep;
	int fd;
};

struct mail_system {
	unsigned threads;
	struct mailbox *mailboxes;
	struct ring *rings;
};

static struct ring *ring_between(struct mail_system *system, unsigned from, unsigned to)
{
	return &system->rings[(size_t)to * system->threads + from];
}

static void *allocate_lines(size_t size)
{
	void *memory = aligned_alloc(CACHE_LINE, size);

	ASSERT(memory);
	return memset(memory, 0, size);
}

int mail_system_create(struct mail_system **system, unsigned threads, struct error *error)
{
	struct mail_system *made = must_allocate(1, sizeof(*made));

	made->mailboxes = allocate_lines(threads * sizeof(struct mailbox));
	made->rings = allocate_lines((size_t)threads * threads * sizeof(struct ring));
	for (; made->threads < threads; made->threads++) {
		struct mailbox *mailbox = &made->mailboxes[made->threads];

		mailbox->system = made;
		mailbox->index = made->threads;
		mailbox->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
		if (mailbox->fd < 0) {
			int code = errno;

			mail_system_destroy(made);
			return error_set(error, -code,
					 "cannot make an eventfd: %s; raise ulimit -n",
					 strerror(code));
		}
	}
	*system = made;
	return 0;
}

void mail_system_destroy(struct mail_system *system)
{
	for (unsigned i = 0; i < system->threads; i++)
		close(system->mailboxes[i].fd);
	free(system->rings);
	free(system->mailboxes);
	free(system);
}

struct mailbox *mail_system_mailbox(struct mail_system *system, unsigned index)
{
	ASSERT(index < system->threads);
	return &system->mailboxes[index];
}

void mailbox_send(struct mailbox *mailbox, unsigned to, struct message *message)
{
	ASSERT(to < mailbox->system->threads);
	struct ring *ring = ring_between(mailbox->system, mailbox->index, to);

	message->next = NULL;
	message->payload = NULL;
	if (ring->waiting)
		ring->last_waiting->next = message;
	else
		ring->waiting = message;
	ring->last_waiting = message;
	mailbox->waiting_count++;
}

static unsigned publish(struct ring *ring)
{
	unsigned first = atomic_load_explicit(&ring->published, memory_order_relaxed);
	unsigned end = first;

	while (ring->waiting) {
		if (end - ring->known_taken == RING_SLOTS) {
			/* Acquires the release in take. */
			ring->known_taken =
				atomic_load_explicit(&ring->taken, memory_order_acquire);
			if (end - ring->known_taken == RING_SLOTS)
				break;
		}
		ring->slots[end++ % RING_SLOTS] = ring->waiting;
		ring->waiting = ring->waiting->next;
	}
	/*
	 * Releases the slots to take. Sequential consistency pairs it with mailbox_begin_sleep:
	 * either the receiver sees these messages, or we see that it is asleep.
	 */
	atomic_store(&ring->published, end);
	return end - first;
}

unsigned mailbox_flush(struct mailbox *mailbox)
{
	struct mail_system *system = mailbox->system;
	unsigned before = mailbox->waiting_count;

	for (unsigned to = 0; mailbox->waiting_count && to < system->threads; to++) {
		struct ring *ring = ring_between(system, mailbox->index, to);
		struct mailbox *receiver = &system->mailboxes[to];

		if (!ring->waiting)
			continue;
		mailbox->waiting_count -= publish(ring);
		if (atomic_load(&receiver->asleep) && atomic_exchange(&receiver->asleep, false))
			eventfd_write(receiver->fd, 1);
	}
	return before - mailbox->waiting_count;
}

static void prefetch_payload(const struct message *message)
{
	if (message->payload)
		prefetch_to_read(message->payload, PREFETCH_BYTES);
}

static unsigned take(struct ring *ring, unsigned limit)
{
	unsigned first = atomic_load_explicit(&ring->taken, memory_order_relaxed);
	/* Acquires the store in publish. */
	unsigned ready = atomic_load_explicit(&ring->published, memory_order_acquire) - first;
	unsigned count = MIN(ready, limit);

	if (count == 0)
		return 0;
	/* Three stages of a pipeline, each some messages behind the one before. */
	for (unsigned i = 0; i < count + 2 * PREFETCH_AHEAD; i++) {
		unsigned second = i - PREFETCH_AHEAD, third = second - PREFETCH_AHEAD;

		if (i < count)
			prefetch_to_write(ring->slots[(first + i) % RING_SLOTS], PREFETCH_BYTES);
		if (second < count)
			prefetch_payload(ring->slots[(first + second) % RING_SLOTS]);
		if (third < count) {
			struct message *message = ring->slots[(first + third) % RING_SLOTS];

			message->handle(message);
		}
	}
	atomic_store_explicit(&ring->taken, first + count, memory_order_release);
	return count;
}

unsigned mailbox_drain(struct mailbox *mailbox, unsigned limit)
{
	unsigned handled = 0;

	for (unsigned from = 0; from < mailbox->system->threads; from++)
		handled += take(ring_between(mailbox->system, from, mailbox->index), limit);
	return handled;
}

bool mailbox_begin_sleep(struct mailbox *mailbox)
{
	if (mailbox->waiting_count)
		return false;
	atomic_store(&mailbox->asleep, true);
	for (unsigned from = 0; from < mailbox->system->threads; from++) {
		struct ring *ring = ring_between(mailbox->system, from, mailbox->index);

		if (atomic_load(&ring->published) != atomic_load(&ring->taken)) {
			mailbox_end_sleep(mailbox);
			return false;
		}
	}
	return true;
}

void mailbox_end_sleep(struct mailbox *mailbox)
{
	atomic_store_explicit(&mailbox->asleep, false, memory_order_relaxed);
}

int mailbox_fd(const struct mailbox *mailbox)
{
	return mailbox->fd;
}

void mailbox_clear_fd(struct mailbox *mailbox)
{
	eventfd_t wakes;

	eventfd_read(mailbox->fd, &wakes);
}
