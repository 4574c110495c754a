/*
 * libmicrohttpd, driven from the control thread's loop. That loop also carries the cluster's
 * heartbeats, so a pass over the connections is bounded by their number, and passes get a fixed
 * share of the time. A connection carries one request, and has one deadline for all of it.
 */
#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/check.h"
#include "base/clock.h"
#include "base/endpoint.h"
#include "base/logger.h"
#include "control/http/collector.h"
#include "control/http/http.h"
#include "control/http/page_files.h"

/* Beyond this many, a new connection takes the place of an old one, which takes a pass to go. */
#define CONNECTIONS_MAX 64
#define CONNECTIONS_CLOSING_MAX 16
#define CONNECTION_BYTES (16 * KIB)
#define CONNECTION_NS (10 * NS_PER_S)
#define BACKLOG 512

/* Passes take a tenth of the thread, or this much more in a burst. */
#define SHARE_DIVISOR 10
#define BURST_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS (100 * NS_PER_MS)

struct http {
	struct MHD_Daemon *daemon;
	uv_poll_t sockets;
	uv_timer_t alarm;
	uint64_t paid_ns;   /* the time by which its share covers the passes so far */
	struct list visits; /* oldest first */
	unsigned visit_count;
	struct collector collectors[ROUTE_COUNT];
};

struct visit {
	struct link link;   /* until it is told to close */
	struct link waiter; /* while it is suspended */
	struct http *http;
	struct MHD_Connection *connection;
	uint64_t deadline_ns;
	const struct route *route; /* once it has waited for one */
	struct body *body;
};

static const char *const fixed_headers[][2] = {
	{"Allow", "GET, HEAD"},
	{"Cache-Control", "no-store"},
	{"Connection", "close"},
	{"Content-Security-Policy",
	 "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
	 "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	 "require-trusted-types-for 'script'; trusted-types 'none'"},
	{"Cross-Origin-Resource-Policy", "same-origin"},
	{"Referrer-Policy", "no-referrer"},
	{"X-Content-Type-Options", "nosniff"},
};

/* The content outlives the connection. */
static enum MHD_Result respond(struct visit *visit, unsigned code, const char *type,
			       struct slice content)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(
		content.size, (void *)content.data, MHD_RESPMEM_PERSISTENT);

	if (!response)
		return MHD_NO;

	bool whole = MHD_add_response_header(response, "Content-Type", type) == MHD_YES;

	for (size_t i = 0; whole && i < ARRAY_SIZE(fixed_headers); i++)
		whole = MHD_add_response_header(response, fixed_headers[i][0],
						fixed_headers[i][1]) == MHD_YES;
	whole = whole && MHD_queue_response(visit->connection, code, response) == MHD_YES;
	MHD_destroy_response(response);
	return whole ? MHD_YES : MHD_NO;
}

static enum MHD_Result refuse(struct visit *visit, unsigned code, const char *reason)
{
	return respond(visit, code, "text/plain; charset=utf-8", slice_of(reason));
}

static enum MHD_Result begin_answer(struct visit *visit, const char *path)
{
	for (const struct page_file *file = page_files; file->path; file++)
		if (strcmp(file->path, path) == 0)
			return respond(visit, MHD_HTTP_OK, file->type, file->content);
	for (size_t i = 0; i < ROUTE_COUNT; i++)
		if (strcmp(routes[i].path, path) == 0) {
			visit->route = &routes[i];
			MHD_suspend_connection(visit->connection);
			collector_add(&visit->http->collectors[i], &visit->waiter);
			return MHD_YES;
		}
	return refuse(visit, MHD_HTTP_NOT_FOUND,
		      "not found; try /, /metrics, /healthz, /readyz or /status.json\n");
}

/* Runs once the headers are in, and again after a wait. No request's body is ever read. */
static enum MHD_Result on_request(void *http UNUSED, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version UNUSED,
				  const char *upload UNUSED, size_t *upload_size UNUSED,
				  void **state UNUSED)
{
	struct visit *visit =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;
	const struct body *body = visit->body;

	if (body)
		return respond(visit, body->code, visit->route->type,
			       (struct slice){(const uint8_t *)body->bytes, body->size});
	if (visit->route)
		return refuse(visit, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping\n");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return refuse(visit, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD\n");
	return begin_answer(visit, path);
}

static void unlist(struct visit *visit)
{
	visit->http->visit_count -= link_listed(&visit->link);
	link_remove(&visit->link);
}

/* The library closes the socket once it sees that. */
static void hang_up(struct visit *visit)
{
	int fd = MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd;

	unlist(visit);
	shutdown(fd, SHUT_RDWR);
	if (link_listed(&visit->waiter)) {
		link_remove(&visit->waiter);
		MHD_resume_connection(visit->connection);
	}
}

/* Idle connections go first, so that they cannot keep a health check out. */
static void make_room(struct http *http)
{
	struct visit *oldest = CONTAINER_OF(list_first(&http->visits), struct visit, link);

	list_for_each(link, &http->visits) {
		struct visit *visit = CONTAINER_OF(link, struct visit, link);

		if (!visit->route) {
			hang_up(visit);
			return;
		}
	}
	hang_up(oldest);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
			  enum MHD_ConnectionNotificationCode event)
{
	struct http *http = context;
	struct visit *visit = *state;

	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		unlist(visit);
		body_release(visit->body);
		free(visit);
		return;
	}
	if (http->visit_count == CONNECTIONS_MAX)
		make_room(http);
	*state = visit = must_allocate(1, sizeof(*visit));
	visit->http = http;
	visit->connection = connection;
	visit->deadline_ns = clock_monotonic_ns() + CONNECTION_NS;
	list_append(&http->visits, &visit->link);
	http->visit_count++;
}

/* Returns the next deadline. */
static uint64_t end_overdue(struct http *http, uint64_t now_ns)
{
	list_for_each(link, &http->visits) {
		struct visit *visit = CONTAINER_OF(link, struct visit, link);

		if (visit->deadline_ns > now_ns)
			return visit->deadline_ns;
		hang_up(visit);
	}
	return UINT64_MAX;
}

static void run_pass(struct http *http);

static void on_sockets(uv_poll_t *sockets, int status UNUSED, int events UNUSED)
{
	run_pass(sockets->data);
}

static void on_alarm(uv_timer_t *alarm)
{
	run_pass(alarm->data);
}

/* The alarm is never for "now", which some releases of libuv would ring before polling. */
static void schedule(struct http *http, uint64_t now_ns, uint64_t due_ns)
{
	if (http->paid_ns > now_ns + BURST_NS) {
		due_ns = http->paid_ns - BURST_NS;
		uv_poll_stop(&http->sockets);
	} else if (!uv_is_active((uv_handle_t *)&http->sockets)) {
		uv_poll_start(&http->sockets, UV_READABLE, on_sockets);
	}
	if (due_ns == UINT64_MAX)
		uv_timer_stop(&http->alarm);
	else
		uv_timer_start(&http->alarm, on_alarm,
			       (MAX(due_ns, now_ns) - now_ns) / NS_PER_MS + 1, 0);
}

static void run_pass(struct http *http)
{
	uint64_t began_ns = clock_monotonic_ns();
	MHD_UNSIGNED_LONG_LONG wait_ms;

	end_overdue(http, began_ns);
	MHD_run(http->daemon);

	uint64_t now_ns = clock_monotonic_ns(), due_ns = end_overdue(http, began_ns);

	http->paid_ns = MIN(MAX(http->paid_ns, began_ns) + SHARE_DIVISOR * (now_ns - began_ns),
			    now_ns + LONGEST_PAUSE_NS);
	if (MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES)
		due_ns = MIN(due_ns, now_ns + MIN(wait_ms, 1000) * NS_PER_MS);
	schedule(http, now_ns, due_ns);
}

static void deliver(struct list *waiters, struct body *body)
{
	for (struct link *link; (link = list_pop(waiters));) {
		struct visit *visit = CONTAINER_OF(link, struct visit, waiter);

		visit->body = body ? body_retain(body) : NULL;
		MHD_resume_connection(visit->connection);
		schedule(visit->http, clock_monotonic_ns(), 0);
	}
}

/* Without MHD_USE_ERROR_LOG the library is silent, so that no request writes to the log. */
static int start_daemon(struct http *http, const struct host_port *bind, struct error *error)
{
	struct endpoint address;

	if (endpoint_resolve(bind->host, bind->port, &address, error))
		return -EINVAL;

	int fd = endpoint_listen(&address, BACKLOG, 0, error);

	if (fd < 0)
		return fd;
	http->daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)(CONNECTIONS_MAX + CONNECTIONS_CLOSING_MAX),
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, MHD_OPTION_END);
	if (!http->daemon)
		return error_set(error, -EIO, "libmicrohttpd did not start: %s", strerror(errno));
	logger_info("serving metrics and the status page on http://%s/",
		    endpoint_format(&address).text);
	return 0;
}

static void join_loop(struct http *http, struct control *control)
{
	uv_loop_t *loop = control_loop(control);
	int fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;

	list_init(&http->visits);
	ASSERT(uv_poll_init(loop, &http->sockets, fd) == 0);
	uv_timer_init(loop, &http->alarm);
	http->sockets.data = http->alarm.data = http;
	for (size_t i = 0; i < ROUTE_COUNT; i++) {
		http->collectors[i] = (struct collector){
			.route = &routes[i], .admin = control_admin(control), .deliver = deliver};
		collector_init(&http->collectors[i], loop);
	}
	schedule(http, clock_monotonic_ns(), 0);
}

int http_open(struct http **opened, struct control *control, const struct settings *settings,
	      struct error *error)
{
	if (!settings->monitoring.http_listener)
		return 0;

	struct http *http = must_allocate(1, sizeof(*http));

	if (start_daemon(http, &settings->monitoring.http_bind, error)) {
		free(http);
		return settings_blame(settings, "http.listener", error);
	}
	join_loop(http, control);
	*opened = http;
	return 0;
}

void http_close(struct http *http)
{
	if (!http)
		return;
	for (size_t i = 0; i < ROUTE_COUNT; i++)
		collector_close(&http->collectors[i]);
	uv_close((uv_handle_t *)&http->sockets, NULL);
	uv_close((uv_handle_t *)&http->alarm, NULL);
	MHD_stop_daemon(http->daemon);
}

void http_destroy(struct http *http)
{
	free(http);
}
