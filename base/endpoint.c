#include "base/endpoint.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct endpoint endpoint_from_ipv4(uint32_t address, uint16_t port)
{
	struct endpoint endpoint = {.port = port};

	store_be16(&endpoint.address.s6_addr[10], 0xffff);
	store_be32(&endpoint.address.s6_addr[12], address);
	return endpoint;
}

bool endpoint_is_wildcard(const struct endpoint *endpoint)
{
	if (endpoint_is_ipv4(endpoint))
		return endpoint_ipv4(endpoint) == INADDR_ANY;
	return IN6_IS_ADDR_UNSPECIFIED(&endpoint->address);
}

bool ip_network_contains(const struct ip_network *network, const struct in6_addr *address)
{
	const uint8_t *ours = network->address.s6_addr, *theirs = address->s6_addr;
	size_t whole = network->prefix_bits / 8, odd_bits = network->prefix_bits % 8;

	return memcmp(ours, theirs, whole) == 0 &&
	       (!odd_bits || (ours[whole] ^ theirs[whole]) >> (8 - odd_bits) == 0);
}

struct endpoint endpoint_from_socket(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET) {
		const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;

		return endpoint_from_ipv4(ntohl(v4->sin_addr.s_addr), ntohs(v4->sin_port));
	}
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;

	return (struct endpoint){v6->sin6_addr, ntohs(v6->sin6_port)};
}

socklen_t endpoint_to_socket(const struct endpoint *endpoint, struct sockaddr_storage *address)
{
	struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(endpoint->port)};
	struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(endpoint->port)};

	if (endpoint_is_ipv4(endpoint)) {
		v4.sin_addr.s_addr = htonl(endpoint_ipv4(endpoint));
		memcpy(address, &v4, sizeof(v4));
		return sizeof(v4);
	}
	v6.sin6_addr = endpoint->address;
	memcpy(address, &v6, sizeof(v6));
	return sizeof(v6);
}

struct endpoint_text endpoint_format(const struct endpoint *endpoint)
{
	struct endpoint_text out;
	char host[INET6_ADDRSTRLEN];

	if (endpoint_is_ipv4(endpoint)) {
		inet_ntop(AF_INET, &endpoint->address.s6_addr[12], host, sizeof(host));
		snprintf(out.text, sizeof(out.text), "%s:%u", host, endpoint->port);
	} else {
		inet_ntop(AF_INET6, &endpoint->address, host, sizeof(host));
		snprintf(out.text, sizeof(out.text), "[%s]:%u", host, endpoint->port);
	}
	return out;
}

int endpoint_split(const char *text, char *host, size_t host_size, uint16_t *port,
		   struct error *error)
{
	const char *colon = strrchr(text, ':');

	if (!colon)
		return error_set(error, -EINVAL, "'%s' has no port; write HOST:PORT", text);

	size_t digits = strspn(colon + 1, "0123456789");
	unsigned long number = strtoul(colon + 1, NULL, 10);
	if (digits == 0 || colon[1 + digits] || number > UINT16_MAX)
		return error_set(error, -EINVAL, "'%s' needs a port from 0 to 65535", text);

	size_t length = (size_t)(colon - text);
	size_t bracket = length >= 2 && text[0] == '[' && colon[-1] == ']';
	length -= 2 * bracket;
	if (length >= host_size)
		return error_set(error, -EINVAL, "the host name in '%s' is too long", text);
	memcpy(host, text + bracket, length);
	host[length] = '\0';
	*port = (uint16_t)number;
	return 0;
}

int endpoint_resolve(const char *host, uint16_t port, struct endpoint *endpoint,
		     struct error *error)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *found;

	int result = getaddrinfo(*host ? host : "0.0.0.0", NULL, &hints, &found);
	if (result != 0)
		return error_set(error, -ENOENT, "cannot resolve '%s': %s", host,
				 gai_strerror(result));

	const struct addrinfo *chosen = found;
	while (chosen->ai_family != AF_INET && chosen->ai_next)
		chosen = chosen->ai_next;
	*endpoint = endpoint_from_socket((chosen->ai_family == AF_INET ? chosen : found)->ai_addr);
	endpoint->port = port;
	freeaddrinfo(found);
	return 0;
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

int endpoint_listen(struct endpoint *endpoint, int backlog, int buffer_bytes, struct error *error)
{
	struct sockaddr_storage address;
	socklen_t size = endpoint_to_socket(endpoint, &address);
	int fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ||
	    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) ||
	    (buffer_bytes && (set_option(fd, SOL_SOCKET, SO_SNDBUF, buffer_bytes) ||
			      set_option(fd, SOL_SOCKET, SO_RCVBUF, buffer_bytes))) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, backlog) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		error_format(error, "cannot listen on %s: %s", endpoint_format(endpoint).text,
			     strerror(errno));
		if (fd >= 0)
			close(fd);
		return -EIO;
	}
	*endpoint = endpoint_from_socket((struct sockaddr *)&address);
	return fd;
}
