/* An IP address and port. IPv4 is held as an IPv4-mapped IPv6 address; all zeroes is "any". */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/bytes.h"
#include "base/error.h"

struct endpoint {
	struct in6_addr address;
	uint16_t port;
};

/* The addresses that share a prefix. That of an IPv4 network counts the 96 bits of its mapping. */
struct ip_network {
	struct in6_addr address;
	unsigned prefix_bits;
};

bool ip_network_contains(const struct ip_network *network, const struct in6_addr *address);

struct endpoint_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* IPv4 addresses are in host byte order here. */
struct endpoint endpoint_from_ipv4(uint32_t address, uint16_t port);

static inline bool endpoint_is_ipv4(const struct endpoint *endpoint)
{
	return IN6_IS_ADDR_V4MAPPED(&endpoint->address);
}

static inline uint32_t endpoint_ipv4(const struct endpoint *endpoint)
{
	return load_be32(&endpoint->address.s6_addr[12]);
}

/* 0.0.0.0 or ::. */
bool endpoint_is_wildcard(const struct endpoint *endpoint);

struct endpoint endpoint_from_socket(const struct sockaddr *address);
socklen_t endpoint_to_socket(const struct endpoint *endpoint, struct sockaddr_storage *address);

/* "192.0.2.5:9092" or "[::1]:9092". */
struct endpoint_text endpoint_format(const struct endpoint *endpoint);

/* Splits "HOST:PORT" or "[IPV6]:PORT". The host may be empty. */
int endpoint_split(const char *text, char *host, size_t host_size, uint16_t *port,
		   struct error *error) MUST_USE;

/* Blocks on the resolver, so never on a shard. Prefers IPv4; an empty host is 0.0.0.0. */
int endpoint_resolve(const char *host, uint16_t port, struct endpoint *endpoint,
		     struct error *error) MUST_USE;

/*
 * Returns a non-blocking kernel socket, and puts the port that it got in the endpoint. Connections
 * inherit TCP_NODELAY, and buffers of this size each way unless it is 0.
 */
int endpoint_listen(struct endpoint *endpoint, int backlog, int buffer_bytes,
		    struct error *error) MUST_USE;
