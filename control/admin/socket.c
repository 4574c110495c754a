#include "control/admin/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/check.h"

#define BACKLOG 64
#define PROBE_TIMEOUT_MS 1000

enum action {
	BIND,
	CONNECT,
};

static int act(int fd, enum action action, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));

	int result = action == BIND ? bind(fd, (struct sockaddr *)&address, sizeof(address))
				    : connect(fd, (struct sockaddr *)&address, sizeof(address));

	return result ? -errno : 0;
}

/* An address holds 107 bytes, so a longer path goes by a descriptor of its folder. */
static int act_on_any_path(int fd, enum action action, const char *path)
{
	int result = act(fd, action, path);
	const char *slash = strrchr(path, '/');

	if (result != -ENAMETOOLONG || !slash)
		return result;

	char *folder_path = must_copy_text(path), short_path[128];

	folder_path[slash - path + 1] = '\0';

	int folder = open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	result = -errno;
	free(folder_path);
	if (folder < 0)
		return result;
	snprintf(short_path, sizeof(short_path), "/proc/self/fd/%d%s", folder, slash);
	result = act(fd, action, short_path);
	close(folder);
	return result;
}

static int open_socket(struct error *error)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), failure = errno;

	return fd < 0 ? error_set(error, -failure, "cannot open a socket: %s", strerror(failure))
		      : fd;
}

int admin_socket_connect(const char *path, unsigned timeout_ms, struct error *error)
{
	struct timeval timeout = {.tv_sec = timeout_ms / 1000, .tv_usec = timeout_ms % 1000 * 1000};
	int fd = open_socket(error);

	if (fd < 0)
		return fd;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));

	int result = act_on_any_path(fd, CONNECT, path);

	if (!result)
		return fd;
	close(fd);
	if (result == -ENOENT || result == -ECONNREFUSED)
		return error_set(error, result,
				 "no broker is running at %s; start it, or give the -c and --set "
				 "options that it was started with",
				 path);
	if (result == -EACCES)
		return error_set(error, result,
				 "%s is another user's; run this as the broker's user or as root",
				 path);
	return error_set(error, result, "cannot reach the broker at %s: %s", path,
			 strerror(-result));
}

/* Only a socket that refuses connections is known to be left over. */
static int remove_if_stale(const char *path, struct error *error)
{
	struct stat file;

	if (lstat(path, &file))
		return 0;
	if (!S_ISSOCK(file.st_mode))
		return error_set(error, -EEXIST,
				 "%s is there and is not a socket; move it, or set admin.socket",
				 path);

	int probe = admin_socket_connect(path, PROBE_TIMEOUT_MS, error);

	if (probe == -ECONNREFUSED) {
		unlink(path);
		return 0;
	}
	if (probe >= 0)
		close(probe);
	return error_set(error, -EADDRINUSE,
			 "the admin socket %s is in use; give each broker its own admin.socket",
			 path);
}

int admin_socket_listen(const char *path, struct error *error)
{
	int result = remove_if_stale(path, error);
	int fd = result ? result : open_socket(error);

	if (fd < 0)
		return fd;
	/* Linux gives the file the socket's own mode, so there is no moment when it is open to all.
	 */
	result = fchmod(fd, 0600) ? -errno : act_on_any_path(fd, BIND, path);
	if (!result && listen(fd, BACKLOG))
		result = -errno;
	if (!result)
		return fd;
	close(fd);
	return error_set(error, result,
			 "cannot create the admin socket %s: %s; set admin.socket to another path",
			 path, strerror(-result));
}
