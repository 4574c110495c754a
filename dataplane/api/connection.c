#include "dataplane/api/connection.h"

#include "base/logger.h"
#include "control/keyring/keyring.h"
#include "dataplane/api/fetch/session.h"
#include "dataplane/api/intake.h"
#include "dataplane/api/output.h"
#include "dataplane/api/pressure.h"

#define BROKER_CONNECTIONS 1024
#define PROOF_NS (2 * NS_PER_S)
#define TLS_QUIET_NS (10 * NS_PER_S)

void connection_finish(struct connection *connection)
{
	connection->finishing = true;
	frame_release(&connection->frame);
	link_remove(&connection->starved_link);
	pressure_track(connection, 0);
	list_for_each(link, &connection->requests)
		request_hurry(CONTAINER_OF(link, struct request, link));
	connection_wake(connection);
}

static void end_stream(struct connection *connection, void (*end)(struct stream *stream))
{
	if (!connection->stream)
		return;
	end(connection->stream);
	connection->stream = NULL;
	connection->output_blocked = false;
	timer_cancel(&connection->idle_timer);
	connection_finish(connection);
}

void connection_close(struct connection *connection)
{
	end_stream(connection, stream_close);
}

void connection_abort(struct connection *connection)
{
	end_stream(connection, stream_abort);
}

static void end_excess(struct connection *connection)
{
	if (connection->excess)
		atomic_fetch_sub(&connection->service->shared->census.excess, 1);
	connection->excess = false;
}

static void release(struct connection *connection)
{
	end_excess(connection);
	seat_leave(&connection->seat, &connection->service->shared->census);
	heap_free(&connection->service->shard->heap, connection);
}

static void destroy(struct connection *connection)
{
	struct service *service = connection->service;

	fetch_session_close(connection->fetch_session);
	session_destroy(connection);
	principal_destroy(connection);
	timer_cancel(&connection->throttle.mute);
	chore_cancel(&connection->chore);
	link_remove(&connection->link);
	service->connection_count--;
	release(connection);
}

static void advance(struct chore *chore)
{
	struct connection *connection = CONTAINER_OF(chore, struct connection, chore);

	if (!connection->finishing)
		intake_resume(connection);
	if (connection->peer_ended && !connection->paused && !connection->finishing)
		connection_finish(connection);
	if (!connection->finishing)
		return;
	output_advance(connection);
	if (connection->request_count == 0) {
		connection_close(connection);
		destroy(connection);
	}
}

static void arm_idle_timer(struct connection *connection)
{
	struct service *service = connection->service;
	int64_t limit_ms = service->settings->connections_max_idle_ms;

	if (limit_ms >= 0 && (uint64_t)limit_ms < TIMER_NEVER / 2 / NS_PER_MS)
		timer_arm(&service->shard->timers, &connection->idle_timer,
			  connection->active_ns + (uint64_t)limit_ms * NS_PER_MS);
}

/* Activity only notes the time, and the timer catches up with it here. */
static void check_idle(struct timer *timer)
{
	struct connection *connection = CONTAINER_OF(timer, struct connection, idle_timer);
	struct service *service = connection->service;
	uint64_t now_ns = service->shard->clock.now_ns;
	uint64_t idle_ms = (now_ns - connection->active_ns) / NS_PER_MS;

	if (connection->excess && !connection->proved) {
		service->counters.closed_unproved++;
		connection_abort(connection);
		return;
	}
	end_excess(connection);
	if (idle_ms < (uint64_t)service->settings->connections_max_idle_ms) {
		arm_idle_timer(connection);
		return;
	}
	service->counters.closed_idle++;
	connection_close(connection);
}

static size_t received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	return intake_take(stream->owner, (struct slice){bytes, size});
}

static void writable(struct stream *stream)
{
	struct connection *connection = stream->owner;

	connection->output_blocked = false;
	output_advance(connection);
}

static void ended(struct stream *stream)
{
	struct connection *connection = stream->owner;

	connection->peer_ended = true;
	connection_wake(connection);
}

static void report_tls_failure(const struct connection *connection, const char *cause)
{
	struct service *service = connection->service;

	if (service->shard->clock.now_ns < service->tls_quiet_until_ns)
		return;
	service->tls_quiet_until_ns = service->shard->clock.now_ns + TLS_QUIET_NS;
	logger_warn("TLS with %s on listener %s failed: %s",
		    endpoint_format(&connection->stream->peer).text, connection->listener->name,
		    cause);
}

/* The handshake of TLS is done. Where there is SASL too, that names the user instead. */
static void connected(struct stream *stream)
{
	struct connection *connection = stream->owner;
	const char *user = tls_principal(stream);

	if (!user || security_uses_sasl(connection->listener->protocol) ||
	    (*user && principal_set(connection, slice_of(user), false)))
		return;
	report_tls_failure(connection, "the certificate's name is empty or too long");
	connection_abort(connection);
}

static void failed(struct stream *stream, int error UNUSED)
{
	if (tls_failure(stream))
		report_tls_failure(stream->owner, tls_failure(stream));
	connection_abort(stream->owner);
}

static const struct stream_handler handler = {
	.received = received,
	.writable = writable,
	.connected = connected,
	.ended = ended,
	.failed = failed,
};

/* Whether at least one in this many parts is free, of all that a new connection draws on. */
static bool has_room(const struct shard *shard, const struct listener_setting *listener,
		     size_t parts)
{
	size_t tls_limit = shard->budget.tls_bytes;

	return heap_room(&shard->heap) > shard->heap.limit / parts &&
	       (!security_uses_tls(listener->protocol) ||
		tls_reserved_bytes(shard->tls) < tls_limit - tls_limit / parts);
}

/*
 * Clients must not be able to lock other brokers out, so their listener takes a few more. These
 * have no seat, or an address that is over its own limit could use up the broker's.
 */
static bool admit_as_excess(struct connection *connection)
{
	struct service *service = connection->service;
	const struct settings *settings = service->settings;

	if (!settings->clustered ||
	    connection->listener != &settings->listeners[settings->inter_broker_listener] ||
	    !has_room(service->shard, connection->listener, 8))
		return false;
	connection->excess = true;
	return atomic_fetch_add(&service->shared->census.excess, 1) < BROKER_CONNECTIONS;
}

/* The last quarter of the memory is for the work of connections that are already open. */
static struct connection *admit(struct service *service, const struct listener_setting *listener,
				struct stream *stream)
{
	struct shard *shard = service->shard;
	struct connection *connection = heap_allocate_zeroed(&shard->heap, sizeof(*connection));
	struct tls_context *tls = keyring_context(service->shared->keyring, listener);

	if (!connection)
		return NULL;
	connection->service = service;
	connection->listener = listener;
	if ((has_room(shard, listener, 4) &&
	     seat_take(&connection->seat, service, listener, &stream->peer)) ||
	    admit_as_excess(connection))
		connection->stream = tls ? tls_accept(shard->tls, tls, stream) : stream;
	if (connection->stream)
		return connection;
	release(connection);
	return NULL;
}

bool connection_accept(struct service *service, const struct listener_setting *listener,
		       struct stream *stream)
{
	struct connection *connection =
		strangers_make_room(service, listener) ? admit(service, listener, stream) : NULL;

	if (!connection) {
		service->counters.connections_refused++;
		return false;
	}
	connection->allowance = &service->for_clients;
	connection->active_ns = service->shard->clock.now_ns;
	connection->chore.run = advance;
	connection->idle_timer.fire = check_idle;
	list_init(&connection->requests);
	principal_init(connection);
	if (connection->excess)
		shard_arm(service->shard, &connection->idle_timer, PROOF_NS);
	else
		arm_idle_timer(connection);

	list_append(&service->connections, &connection->link);
	service->connection_count++;
	service->counters.connections_accepted++;
	connection->stream->handler = &handler;
	connection->stream->owner = connection;
	session_begin(connection);
	return true;
}
