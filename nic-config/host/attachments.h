/*
 * What the host would lose with each interface: its IPv4 and IPv6 addresses, and its routes in any
 * table. What every link gets merely by being up, such as a link-local IPv6 address, is left out.
 */
#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include "base/error.h"

struct attachment {
	char interface[IFNAMSIZ];
	bool is_route;
	char address[INET6_ADDRSTRLEN]; /* of a route, its destination */
	unsigned prefix_length;
};

/* Starts zeroed. Addresses come before routes. */
struct attachments {
	struct attachment *items;
	size_t count;
};

/* Those of this network namespace. An interface's first route stands for all of its routes. */
int attachments_from_kernel(struct attachments *attachments, struct error *error) MUST_USE;

void attachments_add(struct attachments *attachments, const struct attachment *attachment);
void attachments_free(struct attachments *attachments);

/* The first on an interface, or NULL. */
const struct attachment *attachments_on(const struct attachments *attachments,
					const char *interface);
