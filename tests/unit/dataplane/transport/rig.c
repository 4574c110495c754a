#include "tests/unit/dataplane/transport/rig.h"

#include <errno.h>
#include <unistd.h>

#include "base/check.h"

#define PATTERN_PERIOD 65521 /* a prime, so that no buffer size hides a repeat or a gap */

static const uint8_t *pattern_from(size_t position, size_t *size)
{
	static uint8_t pattern[PATTERN_PERIOD];

	if (!pattern[1])
		for (size_t i = 0; i < PATTERN_PERIOD; i++)
			pattern[i] = (uint8_t)(i + (i >> 8) * 37);
	*size = MIN(*size, PATTERN_PERIOD - position % PATTERN_PERIOD);
	return pattern + position % PATTERN_PERIOD;
}

uint8_t pattern_at(size_t position)
{
	size_t size = 1;

	return *pattern_from(position, &size);
}

static size_t on_received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	struct end *end = stream->owner;
	size_t taken = MIN(size, end->receive_limit - end->received);

	assert_false(end->ended);
	for (size_t done = 0, part; done < taken; done += part) {
		part = taken - done;

		const uint8_t *expected = pattern_from(end->received + done, &part);
		assert_int_equal(memcmp(bytes + done, expected, part), 0);
	}
	end->received += taken;
	return taken;
}

static void on_writable(struct stream *stream)
{
	struct end *end = stream->owner;

	while (end->written < end->write_goal) {
		size_t size = end->write_goal - end->written;
		const uint8_t *bytes = pattern_from(end->written, &size);
		size_t taken = stream_write(stream, bytes, size);

		end->written += taken;
		if (taken < size)
			return;
	}
}

static void on_connected(struct stream *stream)
{
	((struct end *)stream->owner)->connected = true;
}

static void on_ended(struct stream *stream)
{
	((struct end *)stream->owner)->ended = true;
}

static void on_failed(struct stream *stream, int error)
{
	struct end *end = stream->owner;

	assert_int_equal(end->error, 0);
	end->error = error;
}

static const struct stream_handler handler = {
	.received = on_received,
	.writable = on_writable,
	.connected = on_connected,
	.ended = on_ended,
	.failed = on_failed,
};

void end_write(struct end *end, size_t size)
{
	end->write_goal += size;
	on_writable(end->stream);
}

void end_take(struct end *end, size_t size)
{
	end->receive_limit = end->received + size;
	stream_resume(end->stream);
}

static bool on_accepted(struct acceptor *acceptor, struct stream *stream)
{
	struct rig *rig = CONTAINER_OF(acceptor, struct rig, acceptor);

	if (rig->refusing)
		return false;
	assert_true(rig->accepted_count < RIG_ENDS);

	struct end *end = &rig->accepted[rig->accepted_count++];
	*end = (struct end){.stream = stream, .receive_limit = SIZE_MAX};
	stream->handler = &handler;
	stream->owner = end;
	return true;
}

static void start_transport(struct rig *rig, struct rig_options options)
{
	struct error error;
	struct sockets_config config = {
		.uring = &rig->uring,
		.clock = &rig->clock,
		.timers = &rig->timers,
		.heap = &rig->heap,
		.span_pool = &rig->pool,
		.memory = &rig->memory,
		.max_connections = options.max_connections ?: 2 * RIG_ENDS,
		.receive_buffer_size = options.receive_buffer_size,
		.receive_buffer_count = options.receive_buffer_count,
	};

	rig->memory = memory_system(-1);
	heap_init(&rig->heap, 4 * MIB);
	timers_init(&rig->timers, rig->clock.now_ns);
	assert_int_equal(uring_init(&rig->uring, 64, NULL, &error), 0);
	assert_int_equal(span_pool_init(&rig->pool, &rig->memory, RIG_CHUNK_SIZE,
					options.chunks ?: 2048, &error),
			 0);
	assert_int_equal(sockets_create(&config, &rig->sockets, &error), 0);
	rig->transport = sockets_transport(rig->sockets);
}

struct rig *rig_start(struct rig_options options)
{
	struct endpoint address;
	struct error error;

	assert_int_equal(endpoint_resolve(options.host ?: "127.0.0.1", 0, &address, &error), 0);

	int claim = sockets_claim(&address, &error);
	if (claim == -EADDRNOTAVAIL || claim == -EAFNOSUPPORT)
		return NULL;
	assert_true(claim >= 0);

	struct rig *rig = must_allocate(1, sizeof(*rig));
	rig->claim = claim;
	rig->acceptor = (struct acceptor){.address = address, .accepted = on_accepted};
	start_transport(rig, options);
	assert_int_equal(rig->transport->ops->listen(rig->transport, &rig->acceptor, &error), 0);
	return rig;
}

void rig_stop(struct rig *rig)
{
	sockets_destroy(rig->sockets);
	assert_int_equal(rig->heap.used, 0);
	assert_int_equal(rig->pool.used, 0);
	close(rig->claim);
	heap_trim(&rig->heap);
	span_pool_destroy(&rig->pool);
	uring_destroy(&rig->uring);
	free(rig);
}

unsigned rig_turn(struct rig *rig)
{
	unsigned work = uring_reap(&rig->uring, 256);

	work += timers_fire(&rig->timers, rig->clock.now_ns, 64);
	work += sockets_flush(rig->sockets);
	work += uring_submit(&rig->uring);
	if (work == 0)
		uring_wait(&rig->uring, NS_PER_MS);
	return work;
}

void rig_settle(struct rig *rig)
{
	unsigned quiet = 0;

	RIG_UNTIL(rig, (quiet = rig_turn(rig) ? 0 : quiet + 1) == 10);
}

void rig_dial(struct rig *rig, struct end *end, const char *host)
{
	struct endpoint peer;
	struct error error;

	*end = (struct end){.receive_limit = SIZE_MAX};
	assert_int_equal(endpoint_resolve(host, rig->acceptor.address.port, &peer, &error), 0);
	assert_int_equal(
		rig->transport->ops->connect(rig->transport, &peer, &handler, end, &end->stream),
		0);
}

struct end *rig_pair(struct rig *rig, struct end *client)
{
	size_t index = rig->accepted_count;

	rig_dial(rig, client, "127.0.0.1");
	RIG_UNTIL(rig, client->connected && rig->accepted_count > index);
	return &rig->accepted[index];
}

int rig_plain_client(struct rig *rig)
{
	struct sockaddr_storage address;
	socklen_t size = endpoint_to_socket(&rig->acceptor.address, &address);
	int descriptor = socket(address.ss_family, SOCK_STREAM, 0);

	ASSERT(descriptor >= 0);
	assert_int_equal(connect(descriptor, (struct sockaddr *)&address, size), 0);
	return descriptor;
}
