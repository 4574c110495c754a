/* Making, binding and claiming sockets, and their options. */
#include <errno.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "dataplane/transport/sockets/internal.h"

/* A silent peer is given up after two minutes. */
#define KEEPALIVE_IDLE_S 60
#define KEEPALIVE_INTERVAL_S 10
#define KEEPALIVE_PROBES 6

#define BACKLOG 65535 /* the kernel lowers it to net.core.somaxconn */

#define CLAIM_TRIES 200
#define CLAIM_RETRY_US 5000

static void set_option(int descriptor, int level, int name, int value)
{
	setsockopt(descriptor, level, name, &value, sizeof(value));
}

/* An accepted socket inherits these options from its listener. */
int descriptor_open(const struct endpoint *address)
{
	struct sockaddr_storage storage;

	endpoint_to_socket(address, &storage);

	int descriptor = socket(storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (descriptor < 0)
		return -errno;
	if (storage.ss_family == AF_INET6)
		set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
	set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
	set_option(descriptor, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
	return descriptor;
}

static int open_listening(const struct endpoint *address, bool shared)
{
	struct sockaddr_storage storage;
	socklen_t size = endpoint_to_socket(address, &storage);
	int descriptor = descriptor_open(address);

	if (descriptor < 0)
		return descriptor;
	/* The connections of an earlier process linger, and must not keep the port. */
	set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, shared);
	if (fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0 &&
	    bind(descriptor, (struct sockaddr *)&storage, size) == 0 &&
	    listen(descriptor, BACKLOG) == 0)
		return descriptor;

	int code = -errno;
	close(descriptor);
	return code;
}

static const char *listen_mend(int code)
{
	switch (code) {
	case -EADDRINUSE:
		return "stop the program that holds the port ('ss -ltnp' names it), or choose "
		       "another port";
	case -EADDRNOTAVAIL:
		return "choose an address of this machine ('ip address' lists them)";
	case -EACCES:
		return "choose a port above 1023, or grant CAP_NET_BIND_SERVICE";
	case -EAFNOSUPPORT:
		return "turn IPv6 on, or choose an IPv4 address";
	case -EMFILE:
		return "raise the open-file limit (ulimit -n)";
	default:
		return "choose another address";
	}
}

static int explain(const struct endpoint *address, int code, struct error *error)
{
	return error_set(error, code, "cannot listen on %s: %s; %s", endpoint_format(address).text,
			 strerror(-code), listen_mend(code));
}

int descriptor_listen(const struct endpoint *address, struct error *error)
{
	int descriptor = open_listening(address, true);

	return descriptor < 0 ? explain(address, descriptor, error) : descriptor;
}

static int choose_port(struct endpoint *address)
{
	int descriptor = open_listening(address, false);

	if (descriptor < 0)
		return descriptor;
	address->port = descriptor_local(descriptor).port;
	close(descriptor);
	return 0;
}

int sockets_claim(struct endpoint *address, struct error *error)
{
	/* A socket keeps its port after a shutdown only if it was bound to that port by number. */
	int result = address->port ? 0 : choose_port(address);

	if (result < 0)
		return explain(address, result, error);

	/* Listening unshared succeeds only if nobody else listens there or has a claim. */
	int descriptor = open_listening(address, false);
	for (int tries = 1; descriptor == -EADDRINUSE && tries < CLAIM_TRIES; tries++) {
		usleep(CLAIM_RETRY_US);
		descriptor = open_listening(address, false);
	}
	if (descriptor < 0)
		return explain(address, descriptor, error);

	/* Stay bound and take no connections: shared listeners may join, and another claim not. */
	set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 0);
	set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, 1);
	shutdown(descriptor, SHUT_RD);
	return descriptor;
}

struct endpoint descriptor_local(int descriptor)
{
	struct sockaddr_storage storage = {0};
	socklen_t size = sizeof(storage);

	if (getsockname(descriptor, (struct sockaddr *)&storage, &size) < 0)
		return (struct endpoint){0};
	return endpoint_from_socket((struct sockaddr *)&storage);
}

void descriptor_reset_on_close(int descriptor)
{
	struct linger linger = {.l_onoff = 1, .l_linger = 0};

	setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger));
}

size_t descriptor_send_room(int descriptor)
{
	uint32_t memory[SK_MEMINFO_VARS] = {0};
	socklen_t size = sizeof(memory);

	getsockopt(descriptor, SOL_SOCKET, SO_MEMINFO, memory, &size);
	return memory[SK_MEMINFO_SNDBUF] -
	       MIN(memory[SK_MEMINFO_WMEM_QUEUED], memory[SK_MEMINFO_SNDBUF]);
}
