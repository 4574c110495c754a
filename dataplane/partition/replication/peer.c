#include "dataplane/partition/replication/peer.h"

#include <stdlib.h>

#include "dataplane/partition/replication/sender.h"
#include "protocol/header.h"

#define FIRST_BACKOFF_NS (10 * NS_PER_MS)
#define LONGEST_BACKOFF_NS (500 * NS_PER_MS)
#define LATER_NS (10 * NS_PER_MS)

/* A broker that dies on a DPDK port sends no reset, and TCP would go on trying for minutes. */
#define HANDSHAKE_SILENCE_NS NS_PER_S
#define TLS_SILENCE_NS (3 * NS_PER_S) /* its handshake may wait behind those of clients */
#define SILENCE_NS DISPATCH_SILENCE_NS

DEFINE_COUNTER_TABLE(replication_counter_table, "replication", REPLICATION_COUNTERS);

static struct heap *heap_of(struct peer *peer)
{
	return &peer->table->replication.heap;
}

static void free_call(struct peer *peer, struct call *call)
{
	parcel_discard(&call->parcel, peer->table->shard);
	heap_free(heap_of(peer), call->parcel.bytes);
	heap_free(heap_of(peer), call);
}

static bool should_connect(const struct peer *peer)
{
	return (!list_empty(&peer->members) || !list_empty(&peer->unsent)) &&
	       peer->broker_epoch >= 0 && peer->address.port != 0;
}

static void connect_after(struct peer *peer, uint64_t delay_ns)
{
	if (!peer->stream && should_connect(peer))
		shard_arm(peer->table->shard, &peer->timer, delay_ns);
}

bool peer_reach(struct peer *peer)
{
	if (!timer_armed(&peer->timer))
		connect_after(peer, peer->backoff_ns);
	return should_connect(peer);
}

static void disconnect(struct peer *peer)
{
	timer_cancel(&peer->timer);
	if (peer->stream) {
		stream_abort(peer->stream);
		peer->table->replication.counters.disconnections++;
	}
	for (struct link *link; (link = list_pop(&peer->calls));)
		free_call(peer, CONTAINER_OF(link, struct call, link));
	if (peer->proved)
		list_for_each(link, &peer->members)
			progress_reset(CONTAINER_OF(link, struct progress, of_peer));
	peer->stream = NULL;
	peer->unwritten = NULL;
	peer->proved = false;
	peer->call_count = 0;
	peer->input_size = 0;
	peer->backoff_ns = MIN(MAX(2 * peer->backoff_ns, FIRST_BACKOFF_NS), LONGEST_BACKOFF_NS);
	dispatches_fail(peer);
	connect_after(peer, peer->backoff_ns);
}

static void write_calls(struct peer *peer)
{
	size_t moved = 0;

	while (peer->unwritten &&
	       parcel_write(&peer->unwritten->parcel, peer->stream, peer->table->shard, &moved)) {
		struct link *next = peer->unwritten->link.next;

		peer->unwritten =
			next == &peer->calls.head ? NULL : CONTAINER_OF(next, struct call, link);
	}
}

static uint64_t silence_ends_ns(const struct peer *peer)
{
	if (peer->proved)
		return peer->heard_ns + SILENCE_NS;
	return peer->heard_ns + (peer->table->cluster->tls ? TLS_SILENCE_NS : HANDSHAKE_SILENCE_NS);
}

void peer_call(struct peer *peer, struct call *call, enum peer_api_key key,
	       const struct message_type *type, const void *request)
{
	const struct request_header header = {.api_key = (int16_t)key};
	size_t size = request_header_size(&header) + type->size(request, 0);
	struct shard *shard = peer->table->shard;

	list_append(&peer->calls, &call->link);
	if (peer->call_count++ == 0)
		peer->heard_ns = shard->clock.now_ns;
	if (!timer_armed(&peer->timer))
		timer_arm(&shard->timers, &peer->timer, silence_ends_ns(peer));

	call->parcel.size = FRAME_PREFIX_SIZE + size - parcel_spliced_bytes(&call->parcel);
	call->parcel.bytes = heap_allocate(heap_of(peer), call->parcel.size);
	if (!call->parcel.bytes) {
		disconnect(peer);
		return;
	}
	struct writer writer = parcel_writer(&call->parcel);
	write_int32(&writer, (int32_t)size);
	request_header_encode(&header, &writer);
	type->encode(request, &writer, 0);
	if (!peer->unwritten) {
		peer->unwritten = call;
		write_calls(peer);
	}
}

/* Replies come in the order of the calls, so the correlation id says nothing. */
static bool take_reply(struct peer *peer, struct slice frame)
{
	struct link *link = list_first(&peer->calls);

	if (!link || CONTAINER_OF(link, struct call, link) == peer->unwritten)
		return false;

	struct call *call = CONTAINER_OF(link, struct call, link);
	struct arena arena;
	struct reader reader = reader_of(frame, &arena);

	list_pop(&peer->calls);
	peer->call_count--;
	arena_init(&arena, heap_of(peer), 4 * PEER_REPLY_LIMIT, NULL, 0);
	read_int32(&reader);
	bool accepted = call->answered(peer, call, &reader);
	arena_release(&arena);
	free_call(peer, call);
	return accepted;
}

/* False if the connection has to end, or has. */
static bool take_replies(struct peer *peer)
{
	size_t used = 0;

	while (peer->input_size - used >= FRAME_PREFIX_SIZE) {
		struct slice frame = {peer->input + used + FRAME_PREFIX_SIZE,
				      load_be32(peer->input + used)};

		if (frame.size > PEER_REPLY_LIMIT - FRAME_PREFIX_SIZE)
			return false;
		if (frame.size > peer->input_size - used - FRAME_PREFIX_SIZE)
			break;
		if (!take_reply(peer, frame) || !peer->stream)
			return false;
		used += FRAME_PREFIX_SIZE + frame.size;
	}
	peer->input_size -= used;
	memmove(peer->input, peer->input + used, peer->input_size);
	return true;
}

static size_t received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	struct peer *peer = stream->owner;

	peer->heard_ns = peer->table->shard->clock.now_ns;
	for (size_t taken = 0; taken < size;) {
		size_t part = MIN(size - taken, PEER_REPLY_LIMIT - peer->input_size);

		memcpy(peer->input + peer->input_size, bytes + taken, part);
		peer->input_size += part;
		taken += part;
		if (!take_replies(peer)) {
			disconnect(peer);
			return size;
		}
	}
	shard_defer(peer->table->shard, &peer->send);
	return size;
}

static void writable(struct stream *stream)
{
	struct peer *peer = stream->owner;

	write_calls(peer);
	shard_defer(peer->table->shard, &peer->send);
}

static void ended(struct stream *stream)
{
	disconnect(stream->owner);
}

static void failed(struct stream *stream, int error UNUSED)
{
	if (tls_failure(stream))
		handshake_refused(stream->owner, tls_failure(stream));
	disconnect(stream->owner);
}

static const struct stream_handler handler = {
	.received = received,
	.writable = writable,
	.connected = writable,
	.ended = ended,
	.failed = failed,
};

/* The name that the broker advertises, which its certificate must have. */
static const char *host_of(const struct peer *peer)
{
	const struct settings *settings = peer->table->settings;
	const struct broker_image *broker = image_broker(peer->table->image, peer->id);
	const char *listener = settings->listeners[settings->inter_broker_listener].name;
	const struct broker_endpoint *endpoint = broker ? broker_endpoint(broker, listener) : NULL;

	return endpoint ? endpoint->host : "";
}

static int open_stream(struct peer *peer)
{
	struct cluster_link *cluster = peer->table->cluster;
	struct transport *transport = cluster->route(cluster, &peer->address);

	if (!cluster->tls)
		return transport->ops->connect(transport, &peer->address, &handler, peer,
					       &peer->stream);
	return tls_connect(peer->table->shard->tls, cluster->tls,
			   &(struct tls_destination){transport, peer->address, host_of(peer)},
			   &handler, peer, &peer->stream);
}

static void connect_now(struct peer *peer)
{
	if (!peer->input)
		peer->input = must_allocate(1, PEER_REPLY_LIMIT);
	if (open_stream(peer) < 0)
		peer->stream = NULL;
	if (!peer->stream || !handshake_begin(peer))
		disconnect(peer);
}

static void timer_fired(struct timer *timer)
{
	struct peer *peer = CONTAINER_OF(timer, struct peer, timer);
	struct shard *shard = peer->table->shard;

	if (!peer->stream) {
		if (should_connect(peer))
			connect_now(peer);
	} else if (peer->call_count > 0 && shard->clock.now_ns >= silence_ends_ns(peer)) {
		disconnect(peer);
	} else if (peer->call_count > 0) {
		timer_arm(&shard->timers, timer, silence_ends_ns(peer));
	}
}

void peer_proved(struct peer *peer)
{
	peer->proved = true;
	peer->complained = false;
	peer->backoff_ns = 0;
	peer->table->replication.counters.connections++;
}

/* No commit waits for the bulk that a follower out of sync needs, so that goes after the rest. */
void peer_queue(struct progress *progress)
{
	struct peer *peer = progress->peer;
	bool is_bulk = !progress_is_awaited(progress) && !progress->feed &&
		       progress_wants_records(progress);
	struct list *queue = is_bulk ? &peer->catching_up : &peer->ready;

	if (link_listed(&progress->due) && progress->queue == queue)
		return;
	link_remove(&progress->due);
	list_append(queue, &progress->due);
	progress->queue = queue;
	shard_defer(peer->table->shard, &peer->send);
}

void peer_send_later(struct peer *peer)
{
	if (!timer_armed(&peer->later_timer))
		shard_arm(peer->table->shard, &peer->later_timer, LATER_NS);
}

void peer_queue_later(struct progress *progress)
{
	struct peer *peer = progress->peer;

	if (link_listed(&progress->due))
		return;
	list_append(&peer->later, &progress->due);
	progress->queue = &peer->later;
	peer_send_later(peer);
}

static void later_has_come(struct timer *timer)
{
	struct peer *peer = CONTAINER_OF(timer, struct peer, later_timer);

	list_for_each(link, &peer->later)
		peer_queue(CONTAINER_OF(link, struct progress, due));
	shard_defer(peer->table->shard, &peer->send);
}

static void send_due(struct chore *chore)
{
	struct peer *peer = CONTAINER_OF(chore, struct peer, send);

	if (peer->lane == LANE_REPLICATION)
		sender_run(peer);
	else
		dispatches_send(peer);
}

static int64_t live_epoch(const struct partition_table *table, int32_t id)
{
	const struct broker_image *broker = table->image ? image_broker(table->image, id) : NULL;

	return broker && !broker->fenced ? broker->epoch : -1;
}

struct peer *peer_find_or_add(struct partition_table *table, int32_t id, enum peer_lane lane)
{
	list_for_each(link, &table->replication.peers) {
		struct peer *peer = CONTAINER_OF(link, struct peer, link);

		if (peer->id == id && peer->lane == lane)
			return peer;
	}
	struct peer *peer = must_allocate(1, sizeof(*peer));

	peer->table = table;
	peer->id = id;
	peer->lane = lane;
	peer->broker_epoch = live_epoch(table, id);
	peer->send.run = send_due;
	peer->timer.fire = timer_fired;
	peer->later_timer.fire = later_has_come;
	list_init(&peer->members);
	list_init(&peer->ready);
	list_init(&peer->catching_up);
	list_init(&peer->later);
	pacer_init(&peer->pacer);
	list_init(&peer->unsent);
	list_init(&peer->sent);
	list_init(&peer->calls);
	list_append(&table->replication.peers, &peer->link);
	return peer;
}

void peer_join(struct partition_table *table, struct progress *progress)
{
	struct peer *peer = peer_find_or_add(table, progress->id, LANE_REPLICATION);

	progress->peer = peer;
	list_append(&peer->members, &progress->of_peer);
	if (!timer_armed(&peer->timer))
		connect_after(peer, 0);
}

void peer_leave(struct progress *progress)
{
	throttle_leave(progress);
	link_remove(&progress->of_peer);
	link_remove(&progress->due);
}

static void start_over(struct peer *peer)
{
	peer->backoff_ns = 0;
	disconnect(peer);
	connect_after(peer, 0);
}

void replication_brokers_changed(struct partition_table *table)
{
	list_for_each(link, &table->replication.peers) {
		struct peer *peer = CONTAINER_OF(link, struct peer, link);
		int64_t epoch = live_epoch(table, peer->id);

		if (epoch == peer->broker_epoch)
			continue;
		peer->broker_epoch = epoch;
		start_over(peer);
	}
}

void replication_review_throttles(struct partition_table *table)
{
	list_for_each(link, &table->replication.peers)
		pacer_review(CONTAINER_OF(link, struct peer, link));
}

void replication_set_address(struct partition_table *table, int32_t broker_id,
			     const struct endpoint *address)
{
	for (enum peer_lane lane = 0; lane < LANE_COUNT; lane++) {
		struct peer *peer = peer_find_or_add(table, broker_id, lane);

		if (peer->address.port == address->port &&
		    IN6_ARE_ADDR_EQUAL(&peer->address.address, &address->address))
			continue;
		peer->address = *address;
		start_over(peer);
	}
}

void replication_abandon_dispatches(struct partition_table *table)
{
	list_for_each(link, &table->replication.peers) {
		struct peer *peer = CONTAINER_OF(link, struct peer, link);

		if (!list_empty(&peer->sent) || !list_empty(&peer->unsent))
			disconnect(peer);
	}
}

void replication_init(struct partition_table *table)
{
	list_init(&table->replication.peers);
	heap_init(&table->replication.heap, table->shard->budget.replication_bytes);
}

void replication_close(struct partition_table *table)
{
	for (struct link *link; (link = list_pop(&table->replication.peers));) {
		struct peer *peer = CONTAINER_OF(link, struct peer, link);

		disconnect(peer);
		chore_cancel(&peer->send);
		timer_cancel(&peer->later_timer);
		timer_cancel(&peer->pacer.pause);
		free(peer->input);
		free(peer);
	}
}
