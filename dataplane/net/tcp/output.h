/* The sending half: what a connection puts on the wire at a flush, and in which order. */
#pragma once

#include "dataplane/net/tcp/connection.h"

enum tcp_output_result {
	OUTPUT_DONE,
	OUTPUT_MORE, /* it has had its share of this flush */
	OUTPUT_DEVICE_FULL,
};

/* For a connection that is not closed, and whose next hop is known. */
enum tcp_output_result tcp_output(struct tcp_connection *connection);

/* False when the device is full. */
bool tcp_send_reset(struct tcp_connection *connection);
