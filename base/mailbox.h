/*
 * Messages between a fixed set of threads, over one single-producer ring for each ordered pair.
 *
 * A message is part of the object that it is about, so sending never fails and never allocates:
 * what does not fit in the ring waits with the sender. Messages from one thread to another keep
 * their order. From mailbox_send until `handle` runs, nobody may touch what the message hands over.
 */
#pragma once

#include "base/error.h"

struct message {
	struct message *next;
	void (*handle)(struct message *message); /* runs on the receiving thread */
	const void *payload; /* other bytes that `handle` will read, to prefetch; or NULL */
};

struct mailbox;
struct mail_system;

int mail_system_create(struct mail_system **system, unsigned threads, struct error *error) MUST_USE;
void mail_system_destroy(struct mail_system *system);

/* Everything below is called only by the thread that has this index. */
struct mailbox *mail_system_mailbox(struct mail_system *system, unsigned index);

/*
 * Queues until the next flush. A thread may send to itself. The receiver prefetches the lines that
 * follow the message, so on a hot path make it its object's first member, and then set `payload`.
 */
void mailbox_send(struct mailbox *mailbox, unsigned to, struct message *message);

/* Publishes what was sent, and wakes receivers that sleep. Returns the number published. */
unsigned mailbox_flush(struct mailbox *mailbox);

/* Handles at most `limit` messages from each sender, and returns how many in all. */
unsigned mailbox_drain(struct mailbox *mailbox, unsigned limit);

/*
 * To sleep: if mailbox_begin_sleep returns true, wait for mailbox_fd to be readable (among other
 * things), then call mailbox_end_sleep. It returns false while there is mail to drain or flush.
 */
bool mailbox_begin_sleep(struct mailbox *mailbox) MUST_USE;
void mailbox_end_sleep(struct mailbox *mailbox);
int mailbox_fd(const struct mailbox *mailbox);

/* Reads the descriptor, after it has polled readable. */
void mailbox_clear_fd(struct mailbox *mailbox);
