/*
 * Cuts a connection's bytes into requests, and begins each as soon as it may.
 *
 * Requests are worked on together, but a request never begins before an earlier one whose effect it
 * should see has finished. While the next cannot begin, the stream is paused.
 */
#pragma once

#include "dataplane/api/connection.h"

#define REQUESTS_IN_FLIGHT_MAX 128

/* Returns how many bytes it took. */
size_t intake_take(struct connection *connection, struct slice bytes);

/* Goes on, if the connection was paused and the cause has passed. */
void intake_resume(struct connection *connection);
