#include "dataplane/port/device/memif_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"

#define DRIVER_SUFFIX ".dpdk"
#define HANG_UP_TIMEOUT_MS 5000

/* As much of memif's control protocol as the relay needs. */
enum {
	MESSAGE_ADD_RING = 5,
	MESSAGE_CONNECT = 6,
	MESSAGE_CONNECTED = 7,
	MESSAGE_DISCONNECT = 8,
};

struct control_message {
	uint16_t type;
	uint8_t code[4]; /* this and the reason are MESSAGE_DISCONNECT's */
	char reason[96];
	uint8_t rest[26];
};

_Static_assert(sizeof(struct control_message) == 128, "memif's messages have one size");

union descriptor_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Listens or connects. Returns the socket, or a negative errno. */
static int open_socket(const char *name, bool abstract, bool listens)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	memcpy(address.sun_path + abstract, name, strlen(name));
	/* A peer shares memory with the process, so only the owner may become one. */
	if (listens ? !fchmod(fd, 0600) && !bind(fd, (struct sockaddr *)&address, size) &&
			      !listen(fd, 4)
		    : !connect(fd, (struct sockaddr *)&address, size))
		return fd;

	int code = errno;
	close(fd);
	return -code;
}

static void remove_socket_file(const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		unlink(path);
}

static int become_client(struct memif_relay *relay)
{
	uint64_t name;

	random_secure(&name, sizeof(name));
	snprintf(relay->driver_path, sizeof(relay->driver_path), "millrace/memif/%" PRIx64, name);
	relay->listen_fd = open_socket(relay->driver_path, true, true);
	return MIN(relay->listen_fd, 0);
}

static int become_server(struct memif_relay *relay)
{
	snprintf(relay->driver_path, sizeof(relay->driver_path), "%s" DRIVER_SUFFIX, relay->path);
	remove_socket_file(relay->path);
	remove_socket_file(relay->driver_path);
	relay->listen_fd = open_socket(relay->path, false, true);
	relay->server = relay->listen_fd >= 0;
	return MIN(relay->listen_fd, 0);
}

static int take_role(struct memif_relay *relay, enum nic_role role)
{
	int found = open_socket(relay->path, false, false);
	bool absent = found == -ENOENT || found == -ECONNREFUSED;

	relay->peer_fd = MAX(found, -1);
	if (found < 0 && !absent && found != -EAGAIN)
		return found;
	if (role == NIC_ROLE_CLIENT || (role == NIC_ROLE_AUTO && !absent))
		return become_client(relay);
	return absent ? become_server(relay) : -EBUSY;
}

static const char *open_mend(int code)
{
	switch (code) {
	case EBUSY:
		return "another process serves it, so stop that or set role = client";
	case EADDRINUSE:
		return "a file that is not a socket is in the way";
	case ENOENT:
		return "make its folder";
	default:
		return "name a socket in a folder that this user may write";
	}
}

int memif_relay_open(struct memif_relay *relay, const char *path, enum nic_role role,
		     unsigned queue_count, struct error *error)
{
	size_t longest = sizeof(relay->driver_path) - sizeof(DRIVER_SUFFIX);
	char copy[sizeof(relay->driver_path)];

	*relay = (struct memif_relay){.path = path, .queue_count = queue_count};
	relay->listen_fd = relay->peer_fd = relay->driver_fd = -1;
	if (strlen(path) > longest)
		return error_set(error, -ENAMETOOLONG,
				 "a memif socket's path has at most %zu bytes; shorten it",
				 longest);

	/* Two that start together must not both find no server. */
	snprintf(copy, sizeof(copy), "%s", path);
	int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (int tries = 0; folder >= 0 && tries < 200 && flock(folder, LOCK_EX | LOCK_NB); tries++)
		usleep(1000);

	int result = take_role(relay, role);
	close_fd(&folder);
	if (result < 0)
		return error_set(error, result, "cannot use memif socket %s: %s; %s", path,
				 strerror(-result), open_mend(-result));
	return 0;
}

void memif_relay_close(struct memif_relay *relay)
{
	if (relay->server)
		remove_socket_file(relay->path);
	close_fd(&relay->listen_fd);
	memif_relay_hang_up(relay);
}

void memif_relay_watch(const struct memif_relay *relay, struct pollfd *fds)
{
	bool joined = relay->peer_fd >= 0 && relay->driver_fd >= 0;

	fds[0] = (struct pollfd){relay->listen_fd, POLLIN, 0};
	fds[1] = (struct pollfd){joined ? relay->peer_fd : -1, POLLIN, 0};
	fds[2] = (struct pollfd){joined ? relay->driver_fd : -1, POLLIN, 0};
}

/* Returns 1 for a message, 0 for none yet, and -1 at the end. `*passed` is its descriptor or -1. */
static int receive_message(int fd, struct control_message *message, int *passed)
{
	union descriptor_space space;
	struct msghdr header = {
		.msg_iov = &(struct iovec){message, sizeof(*message)},
		.msg_iovlen = 1,
		.msg_control = &space,
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t size = recvmsg(fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	*passed = -1;
	if (size < 0)
		return errno == EAGAIN ? 0 : -1;
	if (CMSG_FIRSTHDR(&header) && space.header.cmsg_type == SCM_RIGHTS)
		memcpy(passed, CMSG_DATA(&space.header), sizeof(int));
	return size == sizeof(*message) ? 1 : -1;
}

static bool send_message(int fd, struct control_message *message, int passed)
{
	union descriptor_space space = {
		.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
			   .cmsg_level = SOL_SOCKET,
			   .cmsg_type = SCM_RIGHTS},
	};
	struct msghdr header = {
		.msg_iov = &(struct iovec){message, sizeof(*message)},
		.msg_iovlen = 1,
		.msg_control = passed >= 0 ? &space : NULL,
		.msg_controllen = passed >= 0 ? CMSG_LEN(sizeof(int)) : 0,
	};

	memcpy(CMSG_DATA(&space.header), &passed, sizeof(int));
	return sendmsg(fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof(*message);
}

static void refuse(int fd, const char *reason)
{
	struct control_message message = {.type = MESSAGE_DISCONNECT};

	snprintf(message.reason, sizeof(message.reason), "%.95s", reason);
	send_message(fd, &message, -1);
}

/* Follows the handshake. False if the message must not be passed on. */
static bool admit(struct memif_relay *relay, const struct control_message *message, bool from_peer)
{
	unsigned rings = 2 * relay->queue_count;

	if (from_peer && relay->established)
		return false;
	if (message->type == MESSAGE_DISCONNECT)
		snprintf(relay->complaint, sizeof(relay->complaint), "%.96s", message->reason);
	if (!from_peer)
		return true;
	relay->rings_offered += message->type == MESSAGE_ADD_RING;
	if (relay->rings_offered > rings ||
	    (message->type == MESSAGE_CONNECT && relay->rings_offered < rings)) {
		snprintf(relay->complaint, sizeof(relay->complaint),
			 "the ends differ in queues; set queues = %u at both", relay->queue_count);
		refuse(relay->peer_fd, relay->complaint);
		return false;
	}
	/* Either makes the driver start to use the rings. */
	relay->established = message->type == MESSAGE_CONNECT || message->type == MESSAGE_CONNECTED;
	return true;
}

static bool pass_message(struct memif_relay *relay, int from, int to)
{
	struct control_message message;
	int passed, result = receive_message(from, &message, &passed);
	bool alive = result == 0 || (result > 0 && admit(relay, &message, from == relay->peer_fd) &&
				     send_message(to, &message, passed));

	close_fd(&passed);
	return alive;
}

static bool is_this_process(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == getpid();
}

static void find_ends(struct memif_relay *relay)
{
	int *accepted = relay->server ? &relay->peer_fd : &relay->driver_fd;
	int *dialled = relay->server ? &relay->driver_fd : &relay->peer_fd;
	int fd = accept4(relay->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0 && *accepted < 0 && (relay->server || is_this_process(fd))) {
		*accepted = fd;
	} else if (fd >= 0) {
		refuse(fd, "the server already has a client; a socket joins only two");
		close(fd);
	}
	if (*accepted >= 0 && *dialled < 0) {
		fd = open_socket(relay->server ? relay->driver_path : relay->path, false, false);
		*dialled = MAX(fd, -1);
	}
}

bool memif_relay_serve(struct memif_relay *relay)
{
	/* The old peer's end comes first, so that its successor is not turned away. */
	if (relay->peer_fd >= 0 && relay->driver_fd >= 0 &&
	    !(pass_message(relay, relay->driver_fd, relay->peer_fd) &&
	      pass_message(relay, relay->peer_fd, relay->driver_fd)))
		return false;
	find_ends(relay);
	return true;
}

void memif_relay_hang_up(struct memif_relay *relay)
{
	struct pollfd closed = {relay->driver_fd, 0, 0};

	close_fd(&relay->peer_fd);
	/* The driver closes its end last, after it has unmapped the rings. */
	if (relay->driver_fd >= 0 && shutdown(relay->driver_fd, SHUT_WR) == 0)
		poll(&closed, 1, HANG_UP_TIMEOUT_MS);
	close_fd(&relay->driver_fd);
	relay->rings_offered = 0;
	relay->established = false;
}
