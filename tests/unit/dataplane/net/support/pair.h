/* Two hosts, the cables between them, and applications that exchange the pattern. */
#pragma once

#include "tests/unit/dataplane/net/support/cable.h"

#define PAIR_PORT 9092

enum side {
	CLIENT,
	SERVER,
};

/* What one end of a connection does. */
struct role {
	uint64_t to_send, to_receive;
	unsigned pause_chance; /* in thousandths, for each delivery */
	uint64_t pause_ns;     /* at most; TIMER_NEVER to stay paused */
	size_t write_bytes;    /* at most, in one write; 0 for the most that a loan holds */
	bool waits_for_end;    /* closes only after the peer has */
	bool stays;	       /* never closes */
};

struct talker {
	struct link link;
	struct pair *pair;
	enum side side;
	struct role role;
	struct stream *stream; /* NULL before the connection and after its end */
	struct timer resume_timer;
	uint64_t sent, received;
	bool connected, paused, blocked, ended;
	int error;
	uint16_t port;	      /* the client's */
	struct talker *other; /* the opposite end */
};

struct pair {
	struct clock clock;
	struct random random;
	struct host hosts[2];
	struct cable cables[2]; /* from each host */
	struct acceptor acceptor;
	struct list talkers;
	struct list unaccepted; /* servers' talkers that have no connection yet */
	unsigned busy;		/* talkers that have not finished */
	unsigned unopened;	/* clients that failed before the server had accepted them */
	unsigned failures;	/* of any other kind */
};

/* The clock and the generator are set first. */
void pair_start(struct pair *pair, const struct host_setup setups[2], struct cable_faults faults);
void pair_stop(struct pair *pair);

/* Returns the client's end. */
struct talker *pair_connect(struct pair *pair, struct role client, struct role server);

/* Runs until every talker has finished or the time is up, and says which. */
bool pair_finish(struct pair *pair, uint64_t limit_ns);
void pair_run(struct pair *pair, uint64_t duration_ns);
