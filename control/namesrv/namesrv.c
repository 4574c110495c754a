/*
 * When the name service runs. The loop also carries the cluster's heartbeats and its log, so each
 * pass gives the service one slice. A request is never cut short, but its time is bounded by the
 * limits on bodies and tables, and after a long slice the loop has as long again to itself.
 */
#include "control/namesrv/namesrv.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <uv.h>

#include "base/check.h"
#include "base/clock.h"
#include "base/logger.h"
#include "control/namesrv/status.h"

#define CHORE_NS NS_PER_MS
#define LONG_SLICE_NS (5 * NS_PER_MS)
#define PAUSE_NS_MAX (500 * NS_PER_MS)

enum chore {
	CHORE_EXPIRY,
	CHORE_QUICK,
	CHORE_SLOW,
	CHORE_COUNT,
};

struct namesrv {
	struct control *control;
	struct publisher publisher;
	uv_poll_t sockets; /* active while it waits */
	uv_idle_t busy;	   /* active while it has work in hand */
	uv_timer_t alarm;  /* for the next timer, or the end of a pause */
	uv_work_t decoding;
	bool closed;
	uint64_t paused_until_ns;
	uint64_t owed_ns; /* to the quick lane, for the time by which the slow one last overran */
	enum chore chore; /* the next; a long slice ends early */
	struct name_service service;
	struct name_connections connections;
};

static void run_slice(struct namesrv *namesrv);

static void on_sockets(uv_poll_t *sockets, int status UNUSED, int events UNUSED)
{
	run_slice(sockets->data);
}

static void on_busy(uv_idle_t *busy)
{
	run_slice(busy->data);
}

static void on_alarm(uv_timer_t *alarm)
{
	run_slice(alarm->data);
}

static void schedule(struct namesrv *namesrv, uint64_t now_ns)
{
	uint64_t due_ns = MIN(timers_next_ns(&namesrv->service.routes.timers),
			      timers_next_ns(&namesrv->connections.timers));
	bool paused = now_ns < namesrv->paused_until_ns;
	bool busy = !paused && (due_ns <= now_ns || name_connections_ready(&namesrv->connections));

	if (paused)
		due_ns = namesrv->paused_until_ns;
	if (busy)
		uv_idle_start(&namesrv->busy, on_busy);
	else
		uv_idle_stop(&namesrv->busy);
	if (busy || due_ns == TIMER_NEVER)
		uv_timer_stop(&namesrv->alarm);
	else
		uv_timer_start(&namesrv->alarm, on_alarm, (due_ns - now_ns) / NS_PER_MS + 1, 0);

	/* Starting or stopping the poll costs a system call, even where it changes nothing. */
	bool polling = uv_is_active((uv_handle_t *)&namesrv->sockets);

	if (polling && (paused || busy))
		uv_poll_stop(&namesrv->sockets);
	else if (!polling && !paused && !busy)
		uv_poll_start(&namesrv->sockets, UV_READABLE, on_sockets);
}

static bool step(struct namesrv *namesrv, enum chore chore)
{
	struct name_connections *connections = &namesrv->connections;
	struct routes *routes = &namesrv->service.routes;

	if (chore == CHORE_QUICK)
		return name_connections_serve(connections, LANE_QUICK);
	if (chore == CHORE_SLOW)
		return !namesrv->owed_ns && name_connections_serve(connections, LANE_SLOW);
	if (!routes_expire(routes) && !timers_fire(&connections->timers, routes->now_ns, 1))
		return false;
	routes->now_ns = clock_monotonic_ns();
	return true;
}

/*
 * Each chore has its share of the slice, so that a backlog of one holds up no other. The slow
 * lane makes up for a long request by sitting out as long, or until the quick one has nothing to
 * do.
 */
static uint64_t work(struct namesrv *namesrv, uint64_t now_ns)
{
	struct routes *routes = &namesrv->service.routes;
	uint64_t overrun_ns = 0;

	routes->now_ns = now_ns;
	name_connections_poll(&namesrv->connections);
	if (list_empty(&namesrv->connections.ready[LANE_QUICK]))
		namesrv->owed_ns = 0;
	for (unsigned done = 0; done < CHORE_COUNT && routes->now_ns - now_ns <= LONG_SLICE_NS;
	     done++) {
		uint64_t until_ns = routes->now_ns + CHORE_NS;

		while (routes->now_ns < until_ns && step(namesrv, namesrv->chore))
			continue;
		if (namesrv->chore == CHORE_SLOW && routes->now_ns > until_ns)
			overrun_ns = routes->now_ns - until_ns;
		namesrv->chore = (namesrv->chore + 1) % CHORE_COUNT;
	}
	namesrv->owed_ns -= MIN(namesrv->owed_ns, routes->now_ns - now_ns);
	namesrv->owed_ns += overrun_ns;
	return routes->now_ns;
}

static void run_slice(struct namesrv *namesrv)
{
	uint64_t began_ns = clock_monotonic_ns();
	uint64_t now_ns = began_ns < namesrv->paused_until_ns ? began_ns : work(namesrv, began_ns);

	namesrv->service.longest_slice_ns =
		MAX(namesrv->service.longest_slice_ns, now_ns - began_ns);
	if (now_ns - began_ns > LONG_SLICE_NS) {
		namesrv->paused_until_ns = now_ns + MIN(now_ns - began_ns, PAUSE_NS_MAX);
		namesrv->service.counters.pauses++;
		uv_update_time(namesrv->alarm.loop);
	}
	schedule(namesrv, now_ns);
}

static void submit(void *owner, struct control_call *call)
{
	control_submit(((struct namesrv *)owner)->control, call);
}

static void decode(uv_work_t *work)
{
	decoder_work(&CONTAINER_OF(work, struct namesrv, decoding)->service.decoder);
}

static void on_decoded(uv_work_t *work, int status UNUSED)
{
	decoder_finish(&CONTAINER_OF(work, struct namesrv, decoding)->service);
}

static void offload(void *owner)
{
	struct namesrv *namesrv = owner;

	ASSERT(uv_queue_work(control_loop(namesrv->control), &namesrv->decoding, decode,
			     on_decoded) == 0);
}

static void resume(void *owner, struct name_client *client, struct slice reply)
{
	name_connection_resume(client, reply);
	if (!((struct namesrv *)owner)->closed)
		schedule(owner, clock_monotonic_ns());
}

static void publish(struct publisher *publisher, const struct image *image,
		    const struct delta *delta UNUSED)
{
	struct name_service *service = &CONTAINER_OF(publisher, struct namesrv, publisher)->service;

	image_release(service->image);
	service->image = image_retain(image);
}

size_t namesrv_connection_limit(const struct settings *settings)
{
	struct rlimit files;

	if (!settings->namesrv.listener)
		return 0;
	ASSERT(getrlimit(RLIMIT_NOFILE, &files) == 0);
	return MIN((size_t)settings->namesrv.max_connections, files.rlim_cur / 4);
}

static void join_loop(struct namesrv *namesrv)
{
	uv_loop_t *loop = control_loop(namesrv->control);

	ASSERT(uv_poll_init(loop, &namesrv->sockets, namesrv->connections.epoll_fd) == 0);
	uv_idle_init(loop, &namesrv->busy);
	uv_timer_init(loop, &namesrv->alarm);
	namesrv->sockets.data = namesrv->busy.data = namesrv->alarm.data = namesrv;
	namesrv->publisher.publish = publish;
	control_add_publisher(namesrv->control, &namesrv->publisher);
	namesrv_add_status(control_admin(namesrv->control), &namesrv->connections);
	schedule(namesrv, clock_monotonic_ns());
}

int namesrv_open(struct namesrv **opened, struct control *control, const struct settings *settings,
		 struct error *error)
{
	if (!settings->namesrv.listener)
		return 0;

	struct namesrv *namesrv = must_allocate(1, sizeof(*namesrv));
	struct name_service *service = &namesrv->service;

	namesrv->control = control;
	name_service_init(service, &settings->namesrv, clock_monotonic_ns());
	service->routes.hang_up = name_connection_hang_up;
	service->owner = namesrv;
	service->submit = submit;
	service->offload = offload;
	service->resume = resume;
	if (name_connections_open(&namesrv->connections, service,
				  namesrv_connection_limit(settings), error)) {
		name_connections_close(&namesrv->connections);
		namesrv_destroy(namesrv);
		return settings_blame(settings, "namesrv.listener", error);
	}
	join_loop(namesrv);
	logger_info("serving RocketMQ's name service on %s, to at most %zu connections",
		    endpoint_format(&namesrv->connections.listener.address).text,
		    namesrv->connections.limit);
	*opened = namesrv;
	return 0;
}

void namesrv_close(struct namesrv *namesrv)
{
	if (!namesrv)
		return;
	namesrv->closed = true;
	uv_close((uv_handle_t *)&namesrv->sockets, NULL);
	uv_close((uv_handle_t *)&namesrv->busy, NULL);
	uv_close((uv_handle_t *)&namesrv->alarm, NULL);
	name_connections_close(&namesrv->connections);
	image_release(namesrv->service.image);
}

void namesrv_destroy(struct namesrv *namesrv)
{
	if (namesrv)
		name_service_destroy(&namesrv->service);
	free(namesrv);
}
