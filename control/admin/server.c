#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "base/check.h"
#include "base/list.h"
#include "control/admin/admin.h"
#include "control/admin/socket.h"

#define REQUEST_BYTES_MAX (64 * KIB)
#define CLIENTS_MAX 64
#define TRANSFER_TIMEOUT_MS 10000
#define SECTION_TIMEOUT_MS 3000

struct action {
	struct link link;
	const char *name;
	admin_handler *handler;
	void *context;
};

struct admin {
	uv_pipe_t listener;
	char *path;
	struct list commands, sections, clients;
	unsigned client_count;
};

struct client {
	struct link link;
	struct admin *admin;
	uv_pipe_t pipe;
	uv_timer_t timer;
	uv_write_t write;
	unsigned holds; /* its handles, and each request that is not answered */
	json_t *message;
	json_t *status; /* while its sections come in */
	unsigned sections_awaited;
	void (*gathered)(void *context, json_t *status); /* within the process, with no pipe */
	void *context;
	char *reply;
	size_t received;
	char buffer[REQUEST_BYTES_MAX];
};

struct admin_request {
	struct client *client;
	const char *section; /* NULL for a command */
};

const char *admin_section_name(const struct admin_request *request)
{
	return request->section;
}

static void client_release(struct client *client)
{
	if (--client->holds)
		return;
	json_decref(client->message);
	json_decref(client->status);
	free(client->reply);
	free(client);
}

static void on_handle_closed(uv_handle_t *handle)
{
	client_release(handle->data);
}

static void client_close(struct client *client)
{
	if (!link_listed(&client->link))
		return;
	link_remove(&client->link);
	client->admin->client_count--;
	uv_close((uv_handle_t *)&client->timer, on_handle_closed);
	/* A copy, since a section that is late still puts its answer in the original. */
	if (client->gathered)
		client->gathered(client->context, json_copy(client->status));
	else
		uv_close((uv_handle_t *)&client->pipe, on_handle_closed);
}

static void on_written(uv_write_t *write, int status UNUSED)
{
	client_close(write->handle->data);
}

static void on_transfer_timeout(uv_timer_t *timer)
{
	client_close(timer->data);
}

/* Takes the value. Only a client's first answer goes out. */
static void client_answer(struct client *client, const char *kind, json_t *value)
{
	json_t *reply = json_pack("{s:o?}", kind, value);

	if (link_listed(&client->link) && !client->reply) {
		client->reply = json_dumps(reply, JSON_COMPACT);
		ASSERT(client->reply);

		uv_buf_t line[] = {uv_buf_init(client->reply, (unsigned)strlen(client->reply)),
				   uv_buf_init("\n", 1)};

		uv_timer_start(&client->timer, on_transfer_timeout, TRANSFER_TIMEOUT_MS, 0);
		if (uv_write(&client->write, (uv_stream_t *)&client->pipe, line, 2, on_written))
			client_close(client);
	}
	json_decref(reply);
}

static void send_status(struct client *client)
{
	if (client->gathered)
		client_close(client);
	else
		client_answer(client, "result", json_incref(client->status));
}

static void finish(struct admin_request *request, const char *kind, json_t *value)
{
	struct client *client = request->client;

	if (!request->section) {
		client_answer(client, kind, value);
	} else {
		json_object_set_new(client->status, request->section,
				    strcmp(kind, "error") ? value
							  : json_pack("{s:o}", kind, value));
		if (--client->sections_awaited == 0)
			send_status(client);
	}
	free(request);
	client_release(client);
}

void admin_reply(struct admin_request *request, json_t *result)
{
	finish(request, "result", result ? result : json_null());
}

void admin_refuse(struct admin_request *request, const char *format, ...)
{
	struct error error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.text, sizeof(error.text), format, arguments);
	va_end(arguments);
	finish(request, "error", admin_text(error.text));
}

static struct admin_request *request_create(struct client *client, const char *section)
{
	struct admin_request *request = must_allocate(1, sizeof(*request));

	*request = (struct admin_request){client, section};
	client->holds++;
	return request;
}

static void on_section_timeout(uv_timer_t *timer)
{
	send_status(timer->data);
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

static void gather_status(struct client *client, const char *const *only, const json_t *arguments)
{
	client->status = json_object();
	/* One more than there are sections, until each has been asked. */
	client->sections_awaited = 1;
	uv_timer_start(&client->timer, on_section_timeout, SECTION_TIMEOUT_MS, 0);
	list_for_each(at, &client->admin->sections) {
		const struct action *section = CONTAINER_OF(at, struct action, link);

		if (only && !is_among(section->name, only))
			continue;
		json_object_set_new(client->status, section->name,
				    json_pack("{s:s}", "error", "no answer"));
		client->sections_awaited++;
		section->handler(section->context, request_create(client, section->name),
				 arguments);
	}
	if (--client->sections_awaited == 0)
		send_status(client);
}

static void run_command(struct client *client, const char *name, const json_t *arguments)
{
	struct admin_request *request = request_create(client, NULL);

	list_for_each(at, &client->admin->commands) {
		const struct action *command = CONTAINER_OF(at, struct action, link);

		if (strcmp(command->name, name) == 0) {
			command->handler(command->context, request, arguments);
			return;
		}
	}
	admin_refuse(request, "this broker has no command '%.100s'", name);
}

static void dispatch(struct client *client, size_t size)
{
	const char *name;
	json_t *arguments;
	int version;

	uv_read_stop((uv_stream_t *)&client->pipe);
	uv_timer_stop(&client->timer);
	client->message = json_loadb(client->buffer, size, 0, NULL);
	if (json_is_object(client->message) && !json_object_get(client->message, "arguments"))
		json_object_set_new(client->message, "arguments", json_object());
	if (json_unpack(client->message, "{s:i, s:s, s:o}", "version", &version, "command", &name,
			"arguments", &arguments) ||
	    !json_is_object(arguments))
		client_answer(client, "error",
			      json_sprintf("a request is one line of JSON, of at most %zu bytes, "
					   "with a version and a command",
					   REQUEST_BYTES_MAX));
	else if (version != ADMIN_VERSION)
		client_answer(client, "error",
			      json_sprintf("this broker speaks version %d, not %d; use its own "
					   "millrace command",
					   ADMIN_VERSION, version));
	else if (strcmp(name, "status") == 0)
		gather_status(client, NULL, arguments);
	else
		run_command(client, name, arguments);
}

static void on_allocate(uv_handle_t *handle, size_t suggested UNUSED, uv_buf_t *space)
{
	struct client *client = handle->data;

	*space = uv_buf_init(client->buffer + client->received,
			     (unsigned)(sizeof(client->buffer) - client->received));
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *space)
{
	struct client *client = stream->data;

	if (size == UV_ENOBUFS || (size == UV_EOF && client->received)) {
		dispatch(client, client->received);
	} else if (size < 0) {
		client_close(client);
	} else {
		const char *end = memchr(space->base, '\n', (size_t)size);

		client->received += (size_t)size;
		if (end)
			dispatch(client, (size_t)(end - client->buffer));
	}
}

/* Some file systems keep no modes, so the socket's is not relied on alone. */
static bool is_owner(struct client *client)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	uv_os_fd_t fd;

	return !uv_fileno((uv_handle_t *)&client->pipe, &fd) &&
	       !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == geteuid() || peer.uid == 0);
}

static struct client *client_create(struct admin *admin)
{
	struct client *client = must_allocate(1, sizeof(*client));

	client->admin = admin;
	client->holds = 1;
	uv_timer_init(admin->listener.loop, &client->timer);
	client->timer.data = client;
	list_append(&admin->clients, &client->link);
	admin->client_count++;
	return client;
}

void admin_gather_status(struct admin *admin, const char *const *only,
			 void (*done)(void *context, json_t *status), void *context)
{
	if (uv_is_closing((uv_handle_t *)&admin->listener)) {
		done(context, NULL);
		return;
	}

	struct client *client = client_create(admin);

	client->gathered = done;
	client->context = context;
	client->message = json_object();
	gather_status(client, only, client->message);
}

static void on_connection(uv_stream_t *listener, int status)
{
	struct admin *admin = listener->data;

	if (status)
		return;

	struct client *client = client_create(admin);

	client->holds++;
	uv_pipe_init(listener->loop, &client->pipe, 0);
	client->pipe.data = client;
	uv_timer_start(&client->timer, on_transfer_timeout, TRANSFER_TIMEOUT_MS, 0);
	if (uv_accept(listener, (uv_stream_t *)&client->pipe) ||
	    admin->client_count > CLIENTS_MAX || !is_owner(client) ||
	    uv_read_start((uv_stream_t *)&client->pipe, on_allocate, on_read))
		client_close(client);
}

static void add_action(struct list *list, const char *name, admin_handler *handler, void *context)
{
	struct action *action = must_allocate(1, sizeof(*action));

	*action = (struct action){.name = name, .handler = handler, .context = context};
	list_append(list, &action->link);
}

void admin_add_command(struct admin *admin, const char *name, admin_handler *handler, void *context)
{
	add_action(&admin->commands, name, handler, context);
}

void admin_add_status_section(struct admin *admin, const char *name, admin_handler *handler,
			      void *context)
{
	add_action(&admin->sections, name, handler, context);
}

int admin_open(struct admin **opened, struct uv_loop_s *loop, const char *path, struct error *error)
{
	int fd = admin_socket_listen(path, error);

	if (fd < 0)
		return fd;

	struct admin *admin = must_allocate(1, sizeof(*admin));

	admin->path = must_copy_text(path);
	list_init(&admin->commands);
	list_init(&admin->sections);
	list_init(&admin->clients);
	uv_pipe_init(loop, &admin->listener, 0);
	admin->listener.data = admin;
	/* Neither fails on a socket that already listens. */
	ASSERT(uv_pipe_open(&admin->listener, fd) == 0);
	ASSERT(uv_listen((uv_stream_t *)&admin->listener, CLIENTS_MAX, on_connection) == 0);
	*opened = admin;
	return 0;
}

void admin_close(struct admin *admin)
{
	unlink(admin->path);
	uv_close((uv_handle_t *)&admin->listener, NULL);
	list_for_each(at, &admin->clients)
		client_close(CONTAINER_OF(at, struct client, link));
}

void admin_destroy(struct admin *admin)
{
	list_move_all(&admin->commands, &admin->sections);
	list_for_each(at, &admin->commands)
		free(CONTAINER_OF(at, struct action, link));
	free(admin->path);
	free(admin);
}
