/*
 * What happens when memory is short.
 *
 * Connections that need memory are paused, which closes their TCP windows, and are tried again in
 * the order that they came. Meanwhile those who sit on memory give it up: long polls are answered,
 * and a connection that has stalled halfway through a request or a reply is reset. Without a
 * shortage a client may be as slow as it likes.
 */
#pragma once

#include "dataplane/api/connection.h"

/* A connection has stalled if it moves fewer bytes than this in this time. */
#define STALL_BYTES (64 * KIB)
#define STALL_NS (2 * NS_PER_S)

void pressure_init(struct service *service);

/* Tells every shard, since any of them may hold what this one lacks. */
void pressure_note_shortage(struct service *service);

/* For when requests or sessions lack memory, which long polls hold. */
void pressure_end_long_polls(struct service *service);

/* Wakes the connection later, to try again. */
void pressure_wait(struct connection *connection);

/* After a connection has moved bytes, or begun or ceased to hold a part of a request or a reply. */
void pressure_track(struct connection *connection, size_t moved_bytes);
