/* A stack with all that it needs, on a fake NIC and a clock that the test moves. */
#pragma once

#include "dataplane/net/net.h"
#include "tests/unit/dataplane/net/support/fake_nic.h"

#define SUBNET 0xc0000200U /* 192.0.2.0/24 */
#define CHUNK_SIZE 4096
#define LOAN_BUFFER_SIZE 32768
#define LOAN_BUFFER_COUNT 64

struct host_setup {
	struct net_options options;
	struct net_device_limits limits; /* inline_bytes is raised to a full frame */
	struct net_hooks hooks;
	uint32_t chunk_count;
	size_t heap_bytes;
};

struct host {
	const struct clock *clock;
	struct timers timers;
	struct memory memory;
	struct span_pool pool;
	struct buffer_pool lender; /* stands for a partition's append buffers */
	struct heap heap;
	struct fake_nic nic;
	struct net_stack *stack;
	struct list wire; /* frames that have left */
};

struct mac_address mac_of(uint32_t address);

/* Host `number` of the subnet, on a device with no offloads. */
struct host_setup host_defaults(uint8_t number);

/* The link is up afterwards. */
void host_start(struct host *host, const struct host_setup *setup, const struct clock *clock);

/* Stops the process if any chunk, span, loan, timer or heap block was left behind. */
void host_stop(struct host *host);

void host_input(struct host *host, const struct frame *frame);

/* Fires the timers, flushes and transmits. */
void host_turn(struct host *host);

/* These write the pattern. The first uses a buffer that the next call reuses, if it is free. */
size_t host_write_loan(struct host *host, struct stream *stream, uint64_t position, size_t size);
size_t host_write_copy(struct stream *stream, uint64_t position, size_t size);

uint32_t host_chunks_used(struct host *host);
