/*
 * Scripted tests: one stack, a peer whose every packet the test writes, and an application that
 * records what it is told. The peer's sequence numbers wrap a little way into every connection.
 */
#pragma once

#include "tests/unit/dataplane/net/support/segment.h"
#include "tests/unit/unit.h"

#define LOCAL_ADDRESS (SUBNET | 1)
#define PEER_ADDRESS (SUBNET | 2)
#define LISTENING_PORT 9092
#define MSS 1000 /* the payload of a full segment */
#define RTT_MS 10
#define RTO_MS (RTT_MS + 200)

/* What the peer's SYN offers. */
enum {
	WITH_SACK = 1,
	WITH_TIMESTAMPS = 2,
	WITH_SCALING = 4, /* by 7 bits */
};

struct application {
	struct stream *stream; /* NULL once the test has ended it */
	uint64_t written, received;
	uint64_t appetite;	   /* it takes this much more, and then pauses */
	const uint8_t *last_bytes; /* as given to `received` */
	unsigned connected, writable, ended;
	int error;
	void (*on_received)(struct application *application);
};

struct script {
	struct clock clock;
	struct host_setup setup; /* a test may change it before script_start */
	struct host host;
	bool started;
	struct acceptor acceptor;
	bool sees_arp; /* otherwise the peer answers requests behind the test's back */
	bool refuses;
	unsigned accepted;

	struct conversation conversation;
	bool stamps;			 /* the peer adds timestamps to what it sends */
	uint32_t echo;			 /* the stack's last */
	uint16_t window;		 /* that the peer usually offers */
	struct application *application; /* the latest */
	struct application applications[32];
};

extern struct script script;

int script_set_up(void **state);
int script_tear_down(void **state);
#define SCRIPT(test) cmocka_unit_test_setup_teardown(test, script_set_up, script_tear_down)

/* Creates the stack, listening, with the peer's MAC address known. */
void script_start(void);

/* Completes a handshake from a new port of the peer's, with a round trip of RTT_MS. */
void script_accept(unsigned offers);

/* Returns what `connect` did. */
int script_connect(uint32_t address);

/* Runs turns until the time has passed. */
void wait_us(uint64_t microseconds);
void wait_ms(uint64_t milliseconds);

/* Runs turns until a frame leaves, and returns how long that took, rounded down. */
uint64_t ms_until_output(void);

/* Neither runs a turn, so whatever is sent before the next expectation arrives in one burst. */
void peer_input(struct frame *frame); /* takes it */
void peer_send(struct segment segment);
#define SEND(...) peer_send((struct segment){.flags = __VA_ARGS__})

void peer_acks(uint32_t ack);

/* Runs a turn if no frame is waiting. The caller frees it. */
struct frame *next_frame(void);
struct segment next_segment(void);

/* Compares the flags but for PSH, both numbers, the size and the SACK blocks. */
#define EXPECT(...) expect_segment((struct segment){.flags = __VA_ARGS__}, __FILE__, __LINE__)
struct segment expect_segment(struct segment wanted, const char *file, int line);

/* Full segments from `sequence` on. */
#define EXPECT_RUN(sequence, count) expect_run(sequence, count, __FILE__, __LINE__)
void expect_run(uint32_t sequence, unsigned count, const char *file, int line);

#define EXPECT_NOTHING() assert_int_equal(discard_output(), 0)

/* Runs a turn, drops every frame that has left, and returns how many. */
unsigned discard_output(void);

size_t app_write(size_t size);
void app_close(void);
void app_abort(void);
void app_resume(uint64_t appetite);

#define COUNTER(name) (net_counters(script.host.stack)->name)
#define GAUGE(name) (net_gauges(script.host.stack).name)

/* The sum of the `drop_` counters. */
uint64_t script_drops(void);

/* Checks that the statement makes the stack drop one packet, for this reason. */
#define EXPECT_DROP(reason, statement)                                                  \
	do {                                                                            \
		uint64_t drops_before = script_drops(), count_before = COUNTER(reason); \
		statement;                                                              \
		assert_int_equal(COUNTER(reason), count_before + 1);                    \
		assert_int_equal(script_drops(), drops_before + 1);                     \
	} while (0)
