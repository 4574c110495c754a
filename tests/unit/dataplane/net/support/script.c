#include "tests/unit/dataplane/net/support/script.h"

#include <stdio.h>

struct script script;

static size_t received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	struct application *application = stream->owner;
	size_t taken = MIN(size, application->appetite);

	assert_ptr_equal(application->stream, stream);
	if (application->on_received)
		application->on_received(application);
	assert_true(pattern_matches(bytes, application->received, size));
	application->last_bytes = bytes;
	application->received += taken;
	application->appetite -= taken;
	return taken;
}

static struct application *owner_of(struct stream *stream)
{
	struct application *application = stream->owner;

	assert_ptr_equal(application->stream, stream);
	assert_int_equal(application->error, 0);
	return application;
}

static void writable(struct stream *stream)
{
	owner_of(stream)->writable++;
}

static void connected(struct stream *stream)
{
	owner_of(stream)->connected++;
}

static void ended(struct stream *stream)
{
	owner_of(stream)->ended++;
}

static void failed(struct stream *stream, int error)
{
	owner_of(stream)->error = error;
}

static const struct stream_handler handler = {received, writable, connected, ended, failed};

static struct application *add_application(void)
{
	script.application = script.application ? script.application + 1 : script.applications;
	assert_true(script.application < script.applications + ARRAY_SIZE(script.applications));
	script.application->appetite = UINT64_MAX;
	return script.application;
}

static bool accepted(struct acceptor *acceptor UNUSED, struct stream *stream)
{
	if (script.refuses)
		return false;
	script.accepted++;
	stream->handler = &handler;
	stream->owner = add_application();
	script.application->stream = stream;
	return true;
}

int script_set_up(void **state UNUSED)
{
	script = (struct script){
		.clock.now_ns = 1000 * NS_PER_S,
		.setup = host_defaults(1),
		.acceptor = {endpoint_from_ipv4(LOCAL_ADDRESS, LISTENING_PORT), accepted, NULL},
		.conversation.flow = {PEER_ADDRESS, LOCAL_ADDRESS, 40000, LISTENING_PORT},
		.conversation.peer_mac = mac_of(PEER_ADDRESS),
		.conversation.peer_base = -1500U,
		.window = 60000,
	};
	return 0;
}

int script_tear_down(void **state UNUSED)
{
	if (script.started)
		host_stop(&script.host);
	return 0;
}

void script_start(void)
{
	struct error error;

	if (script.started)
		return;
	host_start(&script.host, &script.setup, &script.clock);
	script.started = true;
	net_learn(script.host.stack,
		  &(struct net_neighbor){PEER_ADDRESS, mac_of(PEER_ADDRESS), false});

	struct transport *transport = net_transport(script.host.stack);
	assert_int_equal(transport->ops->listen(transport, &script.acceptor, &error), 0);
}

void script_accept(unsigned offers)
{
	unsigned before = script.accepted;

	script_start();
	script.conversation.flow.peer_port++;
	script.stamps = offers & WITH_TIMESTAMPS;
	SEND(SYN, .mss = MSS + (script.stamps ? 12 : 0), .sack_permitted = offers & WITH_SACK,
	     .scales = offers & WITH_SCALING, .shift = 7);
	EXPECT(SYN | ACK, 0, 1);
	wait_ms(RTT_MS);
	SEND(ACK, 1, 1);
	assert_int_equal(script.accepted, before + 1);
}

int script_connect(uint32_t address)
{
	struct transport *transport = net_transport(script.host.stack);
	struct endpoint peer = endpoint_from_ipv4(address, 9093);
	struct application *application = add_application();
	int result = transport->ops->connect(transport, &peer, &handler, application,
					     &application->stream);

	if (result == 0)
		script.conversation.flow = (struct net_flow){address, LOCAL_ADDRESS, peer.port,
							     application->stream->local.port};
	return result;
}

/* A peer that is still there answers ARP, whatever else the script has it do. */
static void answer_arp(void)
{
	list_for_each(link, &script.host.wire) {
		struct frame *frame = CONTAINER_OF(link, struct frame, link);

		if (frame_type(frame) != 0x0806 || script.sees_arp)
			continue;
		link_remove(link);
		free(frame);
		peer_input(arp_frame(&script.conversation, 2, LOCAL_ADDRESS));
	}
}

static void turn(void)
{
	host_turn(&script.host);
	answer_arp();
}

static void step(uint64_t end_ns)
{
	uint64_t next_ns = net_pending(script.host.stack) ? 0 : timers_next_ns(&script.host.timers);

	script.clock.now_ns = MIN(MAX(next_ns, script.clock.now_ns + 1), end_ns);
	turn();
}

void wait_us(uint64_t microseconds)
{
	uint64_t end_ns = script.clock.now_ns + microseconds * NS_PER_US;

	for (turn(); script.clock.now_ns < end_ns;)
		step(end_ns);
}

void wait_ms(uint64_t milliseconds)
{
	wait_us(milliseconds * 1000);
}

uint64_t ms_until_output(void)
{
	uint64_t start_ns = script.clock.now_ns, end_ns = start_ns + 3600 * NS_PER_S;

	for (turn(); list_empty(&script.host.wire) && script.clock.now_ns < end_ns;)
		step(end_ns);
	return (script.clock.now_ns - start_ns) / NS_PER_MS;
}

void peer_input(struct frame *frame)
{
	host_input(&script.host, frame);
	free(frame);
}

void peer_send(struct segment segment)
{
	if (segment.window == 0 && !segment.shut)
		segment.window = script.window;
	if (script.stamps) {
		segment.stamped = true;
		if (segment.timestamp == 0)
			segment.timestamp = (uint32_t)(script.clock.now_ns / NS_PER_MS);
		if (segment.echo == 0)
			segment.echo = script.echo;
	}
	peer_input(segment_frame(&script.conversation, &segment));
}

void peer_acks(uint32_t ack)
{
	SEND(ACK, 1, ack);
}

struct frame *next_frame(void)
{
	if (list_empty(&script.host.wire))
		turn();

	struct frame *frame = frame_pop(&script.host.wire);
	assert_non_null(frame);
	return frame;
}

struct segment next_segment(void)
{
	struct frame *frame = next_frame();
	struct segment segment = segment_read(&script.conversation, frame);

	assert_memory_equal(frame->bytes, &script.conversation.peer_mac, 6);
	assert_int_equal(load_be32(frame_network(frame) + 16),
			 script.conversation.flow.peer_address);
	assert_int_equal(load_be16(frame_transport(frame)), script.conversation.flow.local_port);
	assert_int_equal(load_be16(frame_transport(frame) + 2), script.conversation.flow.peer_port);
	script.echo = segment.timestamp;
	free(frame);
	return segment;
}

struct description {
	char text[200];
};

static struct description describe(const struct segment *segment)
{
	const struct block *sacks = segment->sacks;
	struct description description;

	(void)snprintf(description.text, sizeof(description.text),
		       "flags %#x, sequence %u, ack %u, size %u, SACK %u-%u %u-%u %u-%u %u-%u",
		       segment->flags, segment->sequence, segment->ack, segment->size,
		       sacks[0].start, sacks[0].end, sacks[1].start, sacks[1].end, sacks[2].start,
		       sacks[2].end, sacks[3].start, sacks[3].end);
	return description;
}

struct segment expect_segment(struct segment wanted, const char *file, int line)
{
	if (list_empty(&script.host.wire))
		turn();
	_assert_true(!list_empty(&script.host.wire), "a segment was sent", file, line);

	struct segment segment = next_segment();
	_assert_string_equal(describe(&segment).text, describe(&wanted).text, file, line);
	return segment;
}

void expect_run(uint32_t sequence, unsigned count, const char *file, int line)
{
	for (unsigned i = 0; i < count; i++)
		expect_segment((struct segment){.flags = ACK, sequence + i * MSS, 1, MSS}, file,
			       line);
}

unsigned discard_output(void)
{
	unsigned count = 0;

	turn();
	list_for_each(link, &script.host.wire)
		count++;
	frames_free(&script.host.wire);
	return count;
}

size_t app_write(size_t size)
{
	struct application *application = script.application;
	size_t written = host_write_copy(application->stream, application->written, size);

	application->written += written;
	return written;
}

void app_close(void)
{
	stream_close(script.application->stream);
	script.application->stream = NULL;
}

void app_abort(void)
{
	stream_abort(script.application->stream);
	script.application->stream = NULL;
}

void app_resume(uint64_t appetite)
{
	script.application->appetite = appetite;
	stream_resume(script.application->stream);
}

uint64_t script_drops(void)
{
	const uint64_t *counters = (const uint64_t *)net_counters(script.host.stack);
	uint64_t sum = 0;

	for (size_t i = 0; i < net_counter_table.count; i++)
		if (strncmp(net_counter_table.entries[i].name, "drop_", 5) == 0)
			sum += counters[i];
	return sum;
}
