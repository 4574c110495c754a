#include "control/namesrv/listener.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/check.h"
#include "base/clock.h"

#define SOCKET_BUFFER_BYTES (64 * KIB) /* or the kernel would let each grow to megabytes */
#define LISTEN_QUEUE 4096
#define PAUSE_NS (100 * NS_PER_MS)

static int watch(const struct name_listener *listener, int operation, uint32_t events)
{
	return epoll_ctl(listener->epoll_fd, operation, listener->fd,
			 &(struct epoll_event){.events = events});
}

static void resume(struct timer *timer)
{
	ASSERT(watch(CONTAINER_OF(timer, struct name_listener, pause), EPOLL_CTL_MOD, EPOLLIN) ==
	       0);
}

int name_listener_open(struct name_listener *listener, struct error *error)
{
	const struct host_port *bind = &listener->service->settings->bind;

	listener->pause.fire = resume;
	if (endpoint_resolve(bind->host, bind->port, &listener->address, error))
		return -EINVAL;
	listener->fd =
		endpoint_listen(&listener->address, LISTEN_QUEUE, SOCKET_BUFFER_BYTES, error);
	if (listener->fd < 0)
		return listener->fd;
	if (watch(listener, EPOLL_CTL_ADD, EPOLLIN) < 0)
		return error_set(error, -EIO, "cannot wait for connections: %m");
	return 0;
}

void name_listener_close(struct name_listener *listener)
{
	if (listener->fd >= 0)
		close(listener->fd);
}

static bool allows(const struct namesrv_settings *settings, const struct sockaddr *peer)
{
	struct endpoint from = endpoint_from_socket(peer);

	for (size_t i = 0; i < settings->network_count; i++)
		if (ip_network_contains(&settings->networks[i], &from.address))
			return true;
	return !settings->network_count;
}

int name_listener_accept(struct name_listener *listener)
{
	struct name_service *service = listener->service;
	struct sockaddr_storage peer = {0};
	int fd = accept4(listener->fd, (struct sockaddr *)&peer, &(socklen_t){sizeof(peer)},
			 SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0 && allows(service->settings, (struct sockaddr *)&peer))
		return fd;
	if (fd >= 0) {
		service->counters.denied_connections++;
		close(fd);
		return -ECONNABORTED;
	}
	if (errno == ECONNABORTED)
		return -ECONNABORTED;
	if (errno != EAGAIN && errno != EINTR) {
		/* Out of descriptors or memory, it would stay readable. */
		ASSERT(watch(listener, EPOLL_CTL_MOD, 0) == 0);
		timer_arm(listener->timers, &listener->pause, service->routes.now_ns + PAUSE_NS);
	}
	return -EAGAIN;
}
