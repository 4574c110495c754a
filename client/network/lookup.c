#include "client/network/lookup.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/thread.h"

#define ADDRESSES_MAX 64

struct lookup {
	atomic_int holders; /* the owner and the thread; the thread lets go when it is done */
	int code;	    /* getaddrinfo's */
	unsigned choice;
	uint16_t port;
	struct endpoint address;
	char host[HOST_SIZE];
};

bool lookup_literal(const char *host, uint16_t port, struct endpoint *address)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, host, &ipv4) == 1) {
		*address = endpoint_from_ipv4(ntohl(ipv4.s_addr), port);
		return true;
	}
	*address = (struct endpoint){.port = port};
	return inet_pton(AF_INET6, host, &address->address) == 1;
}

static int choose(struct lookup *lookup, const struct addrinfo *found)
{
	static const int families[] = {AF_INET, AF_INET6};
	const struct addrinfo *ordered[ADDRESSES_MAX];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		for (const struct addrinfo *at = found; at; at = at->ai_next)
			if (at->ai_family == families[i] && count < ADDRESSES_MAX)
				ordered[count++] = at;
	if (count == 0)
		return EAI_NONAME;
	lookup->address = endpoint_from_socket(ordered[lookup->choice % count]->ai_addr);
	lookup->address.port = lookup->port;
	return 0;
}

static void *resolve(void *argument)
{
	struct lookup *lookup = argument;
	struct addrinfo *found;

	lookup->code = getaddrinfo(lookup->host, NULL,
				   &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
	if (lookup->code == 0) {
		lookup->code = choose(lookup, found);
		freeaddrinfo(found);
	}
	lookup_release(lookup);
	return NULL;
}

struct lookup *lookup_start(const char *host, uint16_t port, unsigned choice)
{
	struct lookup *lookup = malloc(sizeof(*lookup));
	pthread_t thread;

	if (!lookup)
		return NULL;
	*lookup = (struct lookup){.holders = 2, .choice = choice, .port = port};
	snprintf(lookup->host, sizeof(lookup->host), "%s", host);
	if (thread_start(&thread, resolve, lookup) != 0) {
		free(lookup);
		return NULL;
	}
	pthread_detach(thread);
	return lookup;
}

int lookup_result(struct lookup *lookup, struct endpoint *address, struct error *error)
{
	/* Acquires the thread's release in lookup_release. */
	if (atomic_load(&lookup->holders) > 1)
		return -EAGAIN;
	if (lookup->code)
		return error_set(error, -ENOENT, "cannot resolve it: %s",
				 gai_strerror(lookup->code));
	*address = lookup->address;
	return 0;
}

void lookup_release(struct lookup *lookup)
{
	if (lookup && atomic_fetch_sub(&lookup->holders, 1) == 1)
		free(lookup);
}
