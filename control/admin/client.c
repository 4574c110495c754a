#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/check.h"
#include "base/clock.h"
#include "control/admin/admin.h"
#include "control/admin/socket.h"

struct source {
	int fd;
	uint64_t deadline_ns;
	bool timed_out;
};

static bool send_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left;) {
		ssize_t sent = send(fd, text, left, MSG_NOSIGNAL);

		if (sent < 0 && errno == EINTR)
			continue;
		if (sent < 0)
			return false;
		text += sent;
		left -= (size_t)sent;
	}
	return true;
}

static size_t receive_some(void *buffer, size_t size, void *context)
{
	struct source *source = context;
	struct pollfd waiting = {.fd = source->fd, .events = POLLIN};

	for (uint64_t now_ns; (now_ns = clock_monotonic_ns()) < source->deadline_ns;)
		if (poll(&waiting, 1,
			 (int)MIN((source->deadline_ns - now_ns) / NS_PER_MS + 1, 1000)) > 0)
			return (size_t)read(source->fd, buffer, size);
	source->timed_out = true;
	return (size_t)-1;
}

static int take_reply(json_t *reply, json_t **result, struct error *error)
{
	const char *refusal = json_string_value(json_object_get(reply, "error"));
	int code = 0;

	*result = json_incref(json_object_get(reply, "result"));
	if (!*result)
		code = error_set(error, -EINVAL, "%s",
				 refusal ? refusal : "the broker's answer has no result");
	json_decref(reply);
	return code;
}

static int exchange(const char *path, const char *line, unsigned timeout_ms, json_t **result,
		    struct error *error)
{
	struct source source = {.deadline_ns = clock_monotonic_ns() + timeout_ms * NS_PER_MS};

	source.fd = admin_socket_connect(path, timeout_ms, error);
	if (source.fd < 0)
		return source.fd;

	json_t *reply =
		send_all(source.fd, line) && send_all(source.fd, "\n")
			? json_load_callback(receive_some, &source, JSON_DISABLE_EOF_CHECK, NULL)
			: NULL;

	close(source.fd);
	if (reply)
		return take_reply(reply, result, error);
	if (source.timed_out)
		return error_set(error, -ETIMEDOUT, "the broker at %s did not answer within %u ms",
				 path, timeout_ms);
	return error_set(error, -ECONNRESET,
			 "the broker at %s closed the connection without an answer", path);
}

int admin_call(const char *path, const char *command, json_t *arguments, unsigned timeout_ms,
	       json_t **result, struct error *error)
{
	json_t *request = json_pack("{s:i, s:s, s:o}", "version", ADMIN_VERSION, "command", command,
				    "arguments", arguments ? arguments : json_object());
	char *line = json_dumps(request, JSON_COMPACT);

	ASSERT(line);

	int code = exchange(path, line, timeout_ms, result, error);

	free(line);
	json_decref(request);
	return code;
}
