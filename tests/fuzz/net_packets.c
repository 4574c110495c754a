/*
 * The packet path. The input is a list of steps played on a stack that already has an inbound and
 * an outbound connection: raw frames, segments numbered near what the stack expects, ICMP errors,
 * the application's calls and the passing of time. Beyond the sanitizers, the fake NIC checks its
 * limits, both directions must carry the right bytes, and nothing may be left at the end.
 */
#include <stdlib.h>

#include "base/check.h"
#include "tests/unit/dataplane/net/support/segment.h"

#define LOCAL_ADDRESS (SUBNET | 1)
#define PEER_ADDRESS (SUBNET | 2)
#define PORT 9092
#define MAX_STEPS 200

struct end {
	struct conversation conversation;
	struct segment last; /* that the stack sent */
	struct stream *stream;
	uint64_t written, received;
	uint32_t appetite;
	bool opened;
	bool aborts; /* from inside its next handler */
};

static struct world {
	struct slice input;
	struct clock clock;
	struct host host;
	struct acceptor acceptor;
	struct end ends[2];
	bool tainted; /* a forged frame may have put other bytes in a stream, or opened another */
} world;

/* Zeroes once the input has run out. */
static uint32_t take(size_t size)
{
	uint32_t value = 0;

	for (; size > 0 && world.input.size > 0; size--, world.input.size--)
		value = value << 8 | *world.input.data++;
	return value;
}

static struct slice take_bytes(size_t size)
{
	struct slice bytes = {world.input.data, MIN(size, world.input.size)};

	world.input.data += bytes.size;
	world.input.size -= bytes.size;
	return bytes;
}

static uint32_t take_near(uint32_t number)
{
	uint32_t kind = take(1);

	if (kind < 128)
		return number + kind * 500;
	return number + (kind < 250 ? (uint32_t)(int16_t)take(2) : take(4));
}

static void end_stream(struct end *end, bool aborts)
{
	if (end->stream && aborts)
		stream_abort(end->stream);
	else if (end->stream)
		stream_close(end->stream);
	end->stream = NULL;
}

static void notified(struct stream *stream)
{
	struct end *end = stream->owner;

	ASSERT(end->stream == stream);
	if (end->aborts)
		end_stream(end, true);
}

static size_t received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	struct end *end = stream->owner;
	size_t taken = MIN(size, end->appetite);

	notified(stream);
	ASSERT(pattern_matches(bytes, end->received, size) || world.tainted);
	end->received += taken;
	end->appetite -= (uint32_t)taken;
	return taken;
}

static void failed(struct stream *stream, int error)
{
	ASSERT(error < 0);
	notified(stream);
}

static const struct stream_handler handler = {received, notified, notified, notified, failed};

static bool accepted(struct acceptor *acceptor UNUSED, struct stream *stream)
{
	struct end *end = &world.ends[0];

	if (end->opened || stream->peer.port != end->conversation.flow.peer_port)
		return false;
	end->opened = true;
	end->stream = stream;
	stream->handler = &handler;
	stream->owner = end;
	return true;
}

static void observe(struct frame *frame)
{
	for (struct end *end = world.ends; end < world.ends + 2 && !world.tainted; end++)
		if (frame_is_tcp(frame) &&
		    load_be16(frame_transport(frame) + 2) == end->conversation.flow.peer_port)
			end->last = segment_read(&end->conversation, frame);
}

static void turn(void)
{
	host_turn(&world.host);
	list_for_each(link, &world.host.wire)
		observe(CONTAINER_OF(link, struct frame, link));
	frames_free(&world.host.wire);
}

static void input(struct frame *frame)
{
	host_input(&world.host, frame);
	free(frame);
}

/* In two parts of their exact sizes, so that a read beyond either is caught. */
static void input_unchecked(const uint8_t *bytes, size_t size, size_t cut)
{
	struct frame *first = frame_copy(bytes, MIN(cut, size));
	struct frame *second = frame_copy(bytes + first->size, size - first->size);
	struct slice parts[] = {{first->bytes, first->size}, {second->bytes, second->size}};
	struct net_flow flow;

	world.tainted = true;
	net_classify(first->bytes, first->size, &flow);
	net_input(world.host.stack, &(struct net_input){parts, 2, true, true});
	free(first);
	free(second);
}

static struct frame *take_segment(const struct end *end)
{
	uint32_t shape = take(1);
	struct segment segment = {.flags = shape & 1 ? take(1) ^ ACK : ACK, .stamped = shape & 2};

	segment.sequence = take_near(end->last.ack);
	segment.ack = end->last.sequence + end->last.size + !!(end->last.flags & (SYN | FIN)) -
		      take_near(0);
	segment.window = shape & 4 ? take(2) : 60000;
	segment.size = shape & 8 ? take(2) % 9000 : 0;
	segment.timestamp = segment.stamped ? take_near(0) : 0;
	segment.echo = end->last.timestamp - (shape >> 7);
	for (unsigned i = 0; i < (shape >> 4 & 3); i++) {
		segment.sacks[i].start = take_near(segment.ack - 1000);
		segment.sacks[i].end = take_near(segment.sacks[i].start);
	}
	if (shape & 64)
		segment.raw_options = take_bytes(take(1) % 41);
	/* A SYN may start a new connection, whose bytes are numbered afresh. */
	world.tainted |= segment.flags & SYN;
	return segment_frame(&end->conversation, &segment);
}

static struct frame *take_frame(const struct end *end)
{
	uint32_t kind = take(1);

	if (kind < 224)
		return take_segment(end);
	if (kind < 232)
		return arp_frame(&end->conversation, 1 + kind % 2, LOCAL_ADDRESS);

	uint16_t mtu = take(2);
	return icmp_error_frame(&end->conversation, 3, kind % 8, mtu,
				take_near(end->last.sequence));
}

static void send_damaged(const struct end *end)
{
	struct frame *frame = take_frame(end);

	for (uint32_t count = take(1) % 4; count > 0; count--) {
		size_t at = take(1) % frame->size;

		frame->bytes[at] = take(1);
	}
	if (frame->size == 14 + 20 + 36 && frame->bytes[23] == IPPROTO_ICMP) {
		store_be16(frame->bytes + 36, 0);
		store_be16(frame->bytes + 36, reference_checksum(0, frame->bytes + 34, 36));
	}
	input_unchecked(frame->bytes, frame->size, take(1));
	free(frame);
}

static void send_raw(void)
{
	struct slice bytes = take_bytes(take(1));

	input_unchecked(bytes.data, bytes.size, take(1));
}

static void act(struct end *end, uint32_t action)
{
	if (!end->stream)
		return;
	if (action < 64) {
		end->written += host_write_copy(end->stream, end->written, take(2));
	} else if (action < 128) {
		end->written +=
			host_write_loan(&world.host, end->stream, end->written, take(2) / 2);
	} else if (action < 224) {
		end->appetite = take(2);
		stream_resume(end->stream);
	} else if (action < 232) {
		end->aborts = true;
	} else {
		end_stream(end, action >= 250);
	}
}

static void step(void)
{
	uint32_t choice = take(1), kind = choice >> 2 & 15;
	struct end *end = &world.ends[choice & 1];

	if (kind < 7)
		input(take_frame(end));
	else if (kind < 10)
		act(end, take(1));
	else if (kind < 13)
		world.clock.now_ns += NS_PER_US << take(1) % 29;
	else if (kind == 13)
		send_damaged(end);
	else if (kind == 14)
		send_raw();
	else
		net_set_link(world.host.stack, choice & 1);
	if (choice & 2)
		turn();
}

static void start_host(uint32_t choices)
{
	struct host_setup setup = host_defaults(1);
	struct error error;

	setup.chunk_count = choices & 1 ? 8 : 64;
	setup.heap_bytes = choices & 2 ? 3 * KIB : MIB;
	setup.options.receive_bytes = choices & 4 ? 4 * KIB : MIB;
	setup.options.max_half_open = choices & 8 ? 0 : 2;
	setup.options.announces = choices & 64;
	setup.options.max_time_wait = 1;
	setup.options.max_connections = 3;
	if (choices & 16)
		setup.limits =
			(struct net_device_limits){true, true, 0, 5, 2, 3000, 20000, 256, 9000};
	host_start(&world.host, &setup, &world.clock);
	world.host.nic.ring_size = choices & 32 ? 3 : 64; /* an announcement and two SYNs */
	world.host.nic.free_lag = 2;
	world.acceptor = (struct acceptor){endpoint_from_ipv4(0, PORT), accepted, NULL};

	struct transport *transport = net_transport(world.host.stack);
	ASSERT(transport->ops->listen(transport, &world.acceptor, &error) == 0);
}

static struct end *start_end(unsigned index)
{
	world.ends[index] = (struct end){
		.conversation = {{PEER_ADDRESS, LOCAL_ADDRESS, 40000 + index, PORT},
				 mac_of(PEER_ADDRESS),
				 .peer_base = -3000U},
		.appetite = 5000,
	};
	return &world.ends[index];
}

static void shake_hands(uint32_t choices)
{
	struct segment syn = {.flags = SYN,
			      .window = 60000,
			      .mss = 1012,
			      .sack_permitted = !(choices & 1),
			      .stamped = !(choices & 2),
			      .scales = choices & 4,
			      .shift = 3};
	struct end *inbound = start_end(0), *outbound = start_end(1);
	struct transport *transport = net_transport(world.host.stack);
	struct endpoint peer =
		endpoint_from_ipv4(PEER_ADDRESS, outbound->conversation.flow.peer_port);

	input(arp_frame(&inbound->conversation, 2, LOCAL_ADDRESS));
	ASSERT(transport->ops->connect(transport, &peer, &handler, outbound, &outbound->stream) ==
	       0);
	outbound->conversation.flow.local_port = outbound->stream->local.port;
	input(segment_frame(&inbound->conversation, &syn));
	turn();
	world.clock.now_ns += NS_PER_MS;
	if (choices & 8)
		return; /* the steps get to finish the handshakes */
	input(segment_frame(&inbound->conversation,
			    &(struct segment){ACK, 1, 1, .window = 60000, .stamped = syn.stamped}));
	syn.flags |= ACK;
	syn.ack = 1;
	input(segment_frame(&outbound->conversation, &syn));
	ASSERT(inbound->stream && net_counters(world.host.stack)->connections_opened == 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	world = (struct world){.input = {data, size}, .clock.now_ns = NS_PER_S};
	start_host(take(1));
	shake_hands(take(1));
	for (unsigned steps = 0; steps < MAX_STEPS && world.input.size > 0; steps++)
		step();
	end_stream(&world.ends[0], false);
	end_stream(&world.ends[1], true);
	turn();
	host_stop(&world.host);
	return 0;
}
