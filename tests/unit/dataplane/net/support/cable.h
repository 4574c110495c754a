/* One direction of a link that loses, duplicates, reorders, corrupts and delays frames. */
#pragma once

#include "base/random.h"
#include "tests/unit/dataplane/net/support/host.h"

/* Chances are in thousandths. */
struct cable_faults {
	unsigned loss, duplication, reordering, corruption;
	uint64_t delay_ns;
	uint64_t jitter_ns;    /* added at most, to a frame that is reordered or a duplicate */
	uint64_t byte_ps;      /* how long a byte takes to send; 0 for no limit */
	uint64_t queue_ns;     /* frames that would wait longer than this for their turn are lost */
	uint32_t hidden_kinds; /* a bit for each kind of TCP option to take out of SYNs */
	bool scatters;	       /* delivers frames in several parts */
};

struct cable {
	struct cable_faults faults;
	struct random *random;
	struct list frames; /* by time of arrival */
	uint64_t busy_until_ns;
};

void cable_init(struct cable *cable, struct cable_faults faults, struct random *random);

/* Takes the frames that have left the host. */
void cable_take(struct cable *cable, struct host *from);

/* Gives the host those that are due. */
void cable_deliver(struct cable *cable, struct host *to);

/* When the next is due, or TIMER_NEVER. */
uint64_t cable_next_ns(const struct cable *cable);
