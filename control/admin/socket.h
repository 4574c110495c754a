/* Unix sockets at paths of any length. Private to this folder. */
#pragma once

#include "base/error.h"

#define ADMIN_VERSION 1

/* Each returns a socket, or a negative errno with a message. */
int admin_socket_listen(const char *path, struct error *error) MUST_USE;
int admin_socket_connect(const char *path, unsigned timeout_ms, struct error *error) MUST_USE;
