#include "tests/unit/dataplane/net/support/host.h"

#include <limits.h>

#include "base/check.h"

struct mac_address mac_of(uint32_t address)
{
	struct mac_address mac = {{0x02, 0x00}};

	store_be32(mac.bytes + 2, address);
	return mac;
}

struct host_setup host_defaults(uint8_t number)
{
	struct host_setup setup = {
		.options = net_default_options(), .chunk_count = 1024, .heap_bytes = 64 * MIB};

	setup.options.address = SUBNET | number;
	setup.options.prefix_length = 24;
	setup.options.announces = false;
	memset(setup.options.secret, number, NET_SECRET_SIZE);
	return setup;
}

static uint64_t io_address(struct memory *memory UNUSED, const void *byte)
{
	return (uintptr_t)byte;
}

void host_start(struct host *host, const struct host_setup *setup, const struct clock *clock)
{
	struct net_environment environment = {clock,	   &host->timers,     &host->pool,
					      &host->heap, &host->nic.device, setup->hooks};
	struct net_device_limits limits = setup->limits;
	struct error error;

	host->clock = clock;
	host->memory = memory_system(-1);
	host->memory.io_address = io_address;
	list_init(&host->wire);
	timers_init(&host->timers, clock->now_ns);
	heap_init(&host->heap, setup->heap_bytes);
	limits.inline_bytes = MAX(limits.inline_bytes, setup->options.mtu + 18);
	fake_nic_init(&host->nic, mac_of(setup->options.address), limits, setup->options.mtu);
	ASSERT(span_pool_init(&host->pool, &host->memory, CHUNK_SIZE, setup->chunk_count, &error) ==
	       0);
	ASSERT(buffer_pool_init(&host->lender, &host->memory, LOAN_BUFFER_SIZE, LOAN_BUFFER_COUNT,
				&error) == 0);
	ASSERT(net_create(&setup->options, &environment, &host->stack, &error) == 0);
	net_set_link(host->stack, true);
}

void host_stop(struct host *host)
{
	net_destroy(host->stack);
	fake_nic_transmit(&host->nic, &host->wire);
	fake_nic_release(&host->nic);
	frames_free(&host->wire);

	ASSERT(host->heap.used == 0 && host->pool.used == 0 && host_chunks_used(host) == 0);
	ASSERT(buffer_pool_available(&host->lender) == LOAN_BUFFER_COUNT);
	ASSERT(timers_fire(&host->timers, UINT64_MAX / 2, 1) == 0);
	heap_trim(&host->heap);
	buffer_pool_destroy(&host->lender);
	span_pool_destroy(&host->pool);
}

void host_input(struct host *host, const struct frame *frame)
{
	struct slice part = {frame->bytes, frame->size};

	net_input(host->stack, &(struct net_input){.parts = &part, .part_count = 1});
}

void host_turn(struct host *host)
{
	timers_fire(&host->timers, host->clock->now_ns, UINT_MAX);
	net_flush(host->stack);
	fake_nic_transmit(&host->nic, &host->wire);
}

size_t host_write_copy(struct stream *stream, uint64_t position, size_t size)
{
	static uint8_t bytes[64 * KIB];

	ASSERT(size <= sizeof(bytes));
	pattern_fill(bytes, position, size);
	return stream_write(stream, bytes, size);
}

size_t host_write_loan(struct host *host, struct stream *stream, uint64_t position, size_t size)
{
	struct buffer *buffer = buffer_get(&host->lender);
	size_t written;

	ASSERT(buffer && size <= LOAN_BUFFER_SIZE);
	if (buffer_lend(buffer)) {
		pattern_fill(buffer->data, position, size);
		written = stream_write_loan(stream, &(struct loan){buffer, buffer->data, size});
		buffer_return(buffer);
	} else {
		written = host_write_copy(stream, position, size);
	}
	buffer_put(buffer);
	return written;
}

uint32_t host_chunks_used(struct host *host)
{
	return host->pool.chunks.count - buffer_pool_available(&host->pool.chunks);
}
