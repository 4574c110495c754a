#include <stdlib.h>

#include "base/check.h"
#include "dataplane/transport/sockets/internal.h"

DEFINE_COUNTER_TABLE(sockets_counter_table, "sockets", SOCKETS_COUNTERS);

static const struct transport_ops transport_ops = {
	.listen = socket_listen,
	.unlisten = socket_unlisten,
	.connect = socket_stream_connect,
};

/* Firing is enough: it makes a sleeping loop turn, and the flush looks at the pool. */
static void pool_timer_fired(struct timer *timer UNUSED)
{
}

int sockets_create(const struct sockets_config *config, struct sockets **created,
		   struct error *error)
{
	struct sockets *sockets = must_allocate(1, sizeof(*sockets));

	sockets->transport.ops = &transport_ops;
	sockets->config = *config;
	sockets->config.close_timeout_ns = config->close_timeout_ns ?: 5 * NS_PER_S;
	sockets->buffers.size = config->receive_buffer_size ?: 64 * KIB;
	sockets->buffers.count = config->receive_buffer_count ?: 128;
	sockets->pool_timer.fire = pool_timer_fired;
	list_init(&sockets->listeners);
	list_init(&sockets->streams);
	list_init(&sockets->scheduled);
	list_init(&sockets->writers);

	int result = receive_buffers_init(sockets, error);
	if (result < 0) {
		free(sockets);
		return result;
	}
	*created = sockets;
	return 0;
}

void sockets_destroy(struct sockets *sockets)
{
	if (!sockets)
		return;

	socket_unlisten_all(sockets);
	list_for_each(at, &sockets->streams)
		stream_abort(&CONTAINER_OF(at, struct socket_stream, member)->stream);
	sockets_flush(sockets);
	while (sockets->stream_count || !list_empty(&sockets->listeners)) {
		uring_wait(sockets->config.uring, 10 * NS_PER_MS);
		uring_reap(sockets->config.uring, UINT32_MAX);
		sockets_flush(sockets);
	}
	timer_cancel(&sockets->pool_timer);
	receive_buffers_destroy(sockets);
	free(sockets);
}

struct transport *sockets_transport(struct sockets *sockets)
{
	return &sockets->transport;
}

static unsigned advance_scheduled(struct sockets *sockets)
{
	struct list batch;
	unsigned work = 0;

	list_init(&batch);
	list_move_all(&batch, &sockets->scheduled);
	for (struct link *link; (link = list_pop(&batch)); work++)
		socket_stream_advance(CONTAINER_OF(link, struct socket_stream, scheduled));
	return work;
}

unsigned sockets_flush(struct sockets *sockets)
{
	unsigned work = socket_wake_writers(sockets);

	work += advance_scheduled(sockets);
	/* What the handlers of resumed streams wrote to other streams leaves in this turn too. */
	return work + advance_scheduled(sockets);
}

uint32_t sockets_stream_count(const struct sockets *sockets)
{
	return sockets->stream_count;
}

const struct sockets_counters *sockets_counters(const struct sockets *sockets)
{
	return &sockets->counters;
}
