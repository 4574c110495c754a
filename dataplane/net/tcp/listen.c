#include "dataplane/net/tcp/listen.h"

#include <errno.h>
#include <stdlib.h>

#include "base/check.h"
#include "dataplane/net/tcp/handshake.h"
#include "dataplane/net/tcp/secret.h"

/* Wider than the usual range, because each shard can use only the ports that hash to it. */
#define FIRST_SOURCE_PORT 16384
#define SOURCE_PORT_COUNT (UINT16_MAX + 1 - FIRST_SOURCE_PORT)

struct listener {
	struct link link;
	struct acceptor *acceptor;
};

static struct net_stack *stack_of(struct transport *transport)
{
	return CONTAINER_OF(transport, struct net_stack, tcp.transport);
}

struct acceptor *tcp_acceptor_of(const struct net_stack *stack, uint16_t port)
{
	list_for_each(link, &stack->tcp.listeners) {
		struct acceptor *acceptor = CONTAINER_OF(link, struct listener, link)->acceptor;

		if (acceptor->address.port == port)
			return acceptor;
	}
	return NULL;
}

static bool is_ours(const struct net_stack *stack, const struct endpoint *address)
{
	return endpoint_is_wildcard(address) ||
	       (endpoint_is_ipv4(address) && endpoint_ipv4(address) == stack->options.address);
}

static int listen_on(struct transport *transport, struct acceptor *acceptor, struct error *error)
{
	struct net_stack *stack = stack_of(transport);
	struct endpoint_text address = endpoint_format(&acceptor->address);

	if (!is_ours(stack, &acceptor->address))
		return error_set(error, -EADDRNOTAVAIL,
				 "cannot listen on %s: that is not the NIC port's address",
				 address.text);
	if (acceptor->address.port == 0)
		return error_set(
			error, -EINVAL,
			"cannot listen on %s: a listener on a NIC port needs a port number",
			address.text);
	if (tcp_acceptor_of(stack, acceptor->address.port))
		return error_set(error, -EADDRINUSE,
				 "cannot listen on %s: another listener has that port",
				 address.text);

	struct listener *listener = must_allocate(1, sizeof(*listener));
	listener->acceptor = acceptor;
	list_append(&stack->tcp.listeners, &listener->link);
	return 0;
}

/* A wildcard acceptor may listen on several transports, so `listening` is left alone. */
static void stop_listening(struct net_stack *stack, const struct acceptor *only)
{
	list_for_each(link, &stack->tcp.listeners) {
		struct listener *listener = CONTAINER_OF(link, struct listener, link);

		if (!only || listener->acceptor == only) {
			link_remove(link);
			free(listener);
		}
	}
}

static void unlisten(struct transport *transport, struct acceptor *acceptor)
{
	stop_listening(stack_of(transport), acceptor);
}

void tcp_unlisten_all(struct net_stack *stack)
{
	stop_listening(stack, NULL);
}

static bool choose_source_port(struct net_stack *stack, struct net_flow *flow)
{
	const struct net_hooks *hooks = &stack->env.hooks;
	uint32_t offset = secret_port_offset(stack, flow) % SOURCE_PORT_COUNT;

	for (uint32_t i = 0; i < SOURCE_PORT_COUNT; i++) {
		flow->local_port = (uint16_t)(FIRST_SOURCE_PORT + (offset + i) % SOURCE_PORT_COUNT);
		if ((!hooks->owns_flow || hooks->owns_flow(hooks->context, flow)) &&
		    !tcp_acceptor_of(stack, flow->local_port) && !tcp_find(stack, flow))
			return true;
	}
	return false;
}

static int connect_to(struct transport *transport, const struct endpoint *peer,
		      const struct stream_handler *handler, void *owner, struct stream **stream)
{
	struct net_stack *stack = stack_of(transport);
	struct net_flow flow = {endpoint_ipv4(peer), stack->options.address, peer->port, 0};

	if (!endpoint_is_ipv4(peer))
		return -EAFNOSUPPORT;
	if (peer->port == 0)
		return -EINVAL;
	if (!net_reaches(stack, flow.peer_address))
		return -ENETUNREACH;
	if (handshake_at_limit(stack))
		return -EMFILE;
	if (!choose_source_port(stack, &flow))
		return -EADDRNOTAVAIL;

	struct tcp_connection *connection = handshake_connect(stack, &flow);
	if (!connection)
		return -ENOMEM;
	connection->owned = true;
	connection->stream.handler = handler;
	connection->stream.owner = owner;
	*stream = &connection->stream;
	return 0;
}

const struct transport_ops tcp_transport_ops = {
	.listen = listen_on,
	.unlisten = unlisten,
	.connect = connect_to,
};
