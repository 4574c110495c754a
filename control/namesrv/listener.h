/* The name service's listening socket, and which networks may connect to it. */
#pragma once

#include "base/endpoint.h"
#include "base/timer.h"
#include "control/namesrv/service.h"

/* Start with the first four fields set. Its events in the epoll set carry a null pointer. */
struct name_listener {
	struct name_service *service;
	struct timers *timers;
	int epoll_fd;
	int fd; /* -1 until it listens */

	struct endpoint address;
	struct timer pause;
};

int name_listener_open(struct name_listener *listener, struct error *error) MUST_USE;
void name_listener_close(struct name_listener *listener);

/* A new socket, -EAGAIN if none can be had now, or -ECONNABORTED for one that was turned away. */
int name_listener_accept(struct name_listener *listener);
