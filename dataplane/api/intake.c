#include "dataplane/api/intake.h"

#include "base/stages.h"
#include "dataplane/api/pressure.h"
#include "dataplane/api/request.h"

/* A leader sends a batch of the largest size along with others. */
#define PEER_EXCESS (4 * MIB)

#define TURN_DECOMPRESSED (4 * MIB)

/* Earlier requests are still answered, as they would be by a broker that took one at a time. */
static void refuse(struct connection *connection, uint64_t *counter)
{
	++*counter;
	connection_finish(connection);
}

static bool size_is_allowed(struct connection *connection, uint32_t size)
{
	struct service *service = connection->service;
	uint32_t limit = (uint32_t)service->settings->socket_request_max_bytes +
			 (connection->proved ? PEER_EXCESS : 0);

	if (unlikely(connection->session.login) ? session_allows_size(connection, size)
						: likely(size >= SMALLEST_REQUEST && size <= limit))
		return true;
	refuse(connection, &service->counters.closed_bad_size);
	return false;
}

static bool must_wait_for_earlier(const struct connection *connection, const struct served_api *api)
{
	if (connection->request_count == 0)
		return false;
	if (connection->output_blocked || connection->request_count == REQUESTS_IN_FLIGHT_MAX)
		return true;
	for (int kind = 0; kind < API_KIND_COUNT; kind++)
		if (connection->unfinished[kind] && api_kind_follows(api->kind, kind))
			return true;
	return false;
}

/* Half of the heap is kept for requests that have begun, so that they can finish. */
static bool must_wait_for_memory(struct connection *connection)
{
	const struct heap *heap = &connection->allowance->requests;

	if (likely(heap_room(heap) >= heap->limit / 2))
		return false;
	pressure_end_long_polls(connection->service);
	pressure_wait(connection);
	return true;
}

/* A few kilobytes can decompress to many megabytes, so a turn takes only so much of that. */
static bool must_wait_for_turn(struct connection *connection)
{
	struct service *service = connection->service;

	if (service->turn_ns != service->shard->clock.now_ns) {
		service->turn_ns = service->shard->clock.now_ns;
		service->decompressed_before_turn = service->codecs.decompressed_bytes;
	}
	if (likely(service->codecs.decompressed_bytes - service->decompressed_before_turn <
		   TURN_DECOMPRESSED))
		return false;
	connection_wake(connection);
	return true;
}

/* `bytes` is one whole request, in `frame` if that is not NULL. False if it has to wait. */
static bool begin(struct connection *connection, struct slice bytes, struct frame *frame)
{
	if (unlikely(!session_is_open(&connection->session,
				      connection->service->shard->clock.now_ns)) &&
	    !session_screen(connection, bytes)) {
		frame_release(&connection->frame);
		return true;
	}

	const struct served_api *api =
		served_api_find((int16_t)load_be16(bytes.data), (int16_t)load_be16(bytes.data + 2));

	if (unlikely(!api)) {
		refuse(connection, &connection->service->counters.closed_unsupported);
		return true;
	}
	if (unlikely(!connection->proved &&
		     (api_is_for_peers(api) || (connection->excess && !api->proves)))) {
		refuse(connection, &connection->service->counters.closed_unproved);
		return true;
	}
	if (throttle_is_muted(&connection->throttle) || must_wait_for_earlier(connection, api) ||
	    must_wait_for_memory(connection) ||
	    (api->kind == API_APPENDS && !api_is_for_peers(api) && must_wait_for_turn(connection)))
		return false;
	request_begin(connection, api, bytes, frame);
	return true;
}

static void begin_assembled(struct connection *connection)
{
	struct frame *frame = &connection->frame;

	connection->largest_frame = MAX(connection->largest_frame, frame->size);
	connection->paused = !begin(connection, (struct slice){frame->data, frame->size}, frame);
	if (connection->paused)
		return;
	connection->prefix_filled = 0;
	connection->service->counters.assembled_frames++;
}

static size_t take_prefix(struct connection *connection, struct slice bytes)
{
	size_t taken = MIN(bytes.size, (size_t)(FRAME_PREFIX_SIZE - connection->prefix_filled));

	memcpy(connection->prefix + connection->prefix_filled, bytes.data, taken);
	connection->prefix_filled += taken;
	if (connection->prefix_filled == FRAME_PREFIX_SIZE &&
	    size_is_allowed(connection, load_be32(connection->prefix)))
		connection->frame = (struct frame){.allowance = connection->allowance,
						   .size = load_be32(connection->prefix)};
	return taken;
}

static size_t take_piece(struct connection *connection, struct slice bytes)
{
	if (connection->prefix_filled < FRAME_PREFIX_SIZE)
		return take_prefix(connection, bytes);

	if (unlikely(connection->session.login) && !session_has_room(connection)) {
		refuse(connection, &connection->service->counters.closed_no_memory);
		return 0;
	}

	size_t taken = frame_fill(&connection->frame, bytes, connection->largest_frame);
	if (taken == 0) {
		connection->paused = true;
		pressure_end_long_polls(connection->service);
		pressure_wait(connection);
	} else if (frame_complete(&connection->frame)) {
		begin_assembled(connection);
	}
	return taken;
}

/* A muted client's next request stays with the transport, and so holds no frame. */
static bool must_leave_unread(const struct connection *connection)
{
	return (unlikely(connection->session.login) && session_is_busy(connection)) ||
	       (throttle_is_muted(&connection->throttle) && connection->prefix_filled == 0);
}

/* A request that lies whole in the bytes is decoded where it is. */
static size_t take_next(struct connection *connection, struct slice bytes)
{
	if (must_leave_unread(connection)) {
		connection->paused = true;
		return 0;
	}
	if (connection->prefix_filled > 0 || bytes.size < FRAME_PREFIX_SIZE ||
	    load_be32(bytes.data) > bytes.size - FRAME_PREFIX_SIZE)
		return take_piece(connection, bytes);

	struct slice request = {bytes.data + FRAME_PREFIX_SIZE, load_be32(bytes.data)};
	if (size_is_allowed(connection, (uint32_t)request.size))
		connection->paused = !begin(connection, request, NULL);
	return connection->paused ? 0 : FRAME_PREFIX_SIZE + request.size;
}

size_t intake_take(struct connection *connection, struct slice bytes)
{
	IN_STAGE(STAGE_DECODE);
	size_t taken = 0;

	connection->active_ns = connection->service->shard->clock.now_ns;
	while (taken < bytes.size && !connection->paused && !connection->finishing)
		taken += take_next(connection,
				   (struct slice){bytes.data + taken, bytes.size - taken});
	pressure_track(connection, taken);
	return connection->finishing ? bytes.size : taken;
}

void intake_resume(struct connection *connection)
{
	if (!connection->paused)
		return;
	connection->paused = false;
	if (frame_complete(&connection->frame))
		begin_assembled(connection);
	if (!connection->paused && connection->stream)
		stream_resume(connection->stream);
	pressure_track(connection, 0);
}
