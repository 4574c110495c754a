/* The listeners, their protocols and advertised addresses. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/check.h"
#include "base/endpoint.h"
#include "base/settings/address_limits.h"
#include "base/settings/given.h"
#include "base/text.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define PROTOCOL_MAP "listener.security.protocol.map"

/* Those of the controller too. */
struct listeners {
	struct listener_setting items[LISTENERS_MAX];
	size_t count;
};

int host_port_parse(const char *text, struct host_port *address, struct error *error)
{
	if (endpoint_split(text, address->host, sizeof(address->host), &address->port, error))
		return -EINVAL;
	if (address->host[strspn(address->host, ALPHANUMERIC "-._:%")])
		return error_set(error, -EINVAL, "'%s' is not a host name or an address",
				 address->host);
	return 0;
}

static int parse_listener(const char *text, struct listener_setting *listener, struct error *error)
{
	size_t length = strspn(text, ALPHANUMERIC "-_.");

	*listener = (struct listener_setting){0};
	if (!length || strncmp(text + length, "://", 3) != 0)
		return error_set(
			error, -EINVAL,
			"'%.200s' is not NAME://HOST:PORT, such as PLAINTEXT://127.0.0.1:9092",
			text);
	if (length >= sizeof(listener->name))
		return error_set(error, -EINVAL, "a listener's name has at most %zu characters",
				 sizeof(listener->name) - 1);
	for (size_t i = 0; i < length; i++)
		listener->name[i] = (char)toupper(text[i]);
	return host_port_parse(text + length + 3, &listener->bind, error);
}

static struct listener_setting *find_listener(struct listener_setting *items, size_t count,
					      const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(items[i].name, name) == 0)
			return &items[i];
	return NULL;
}

static int parse_listeners(struct text_list texts, struct listeners *listeners, struct error *error)
{
	if (texts.count > LISTENERS_MAX)
		return error_set(error, -EINVAL, "more than %d listeners", LISTENERS_MAX);
	for (listeners->count = 0; listeners->count < texts.count; listeners->count++) {
		struct listener_setting *listener = &listeners->items[listeners->count];

		if (parse_listener(texts.items[listeners->count], listener, error))
			return -EINVAL;
		if (find_listener(listeners->items, listeners->count, listener->name))
			return error_set(error, -EINVAL,
					 "two listeners are named %s; give each a name of its own",
					 listener->name);
	}
	return 0;
}

static bool is_wildcard(const char *host)
{
	struct in6_addr address;

	return !*host || strcmp(host, "0.0.0.0") == 0 ||
	       (inet_pton(AF_INET6, host, &address) == 1 && IN6_IS_ADDR_UNSPECIFIED(&address));
}

static bool is_loopback(const char *host)
{
	return strcasecmp(host, "localhost") == 0 || strncmp(host, "127.", 4) == 0 ||
	       strcmp(host, "::1") == 0;
}

static bool addresses_clash(const struct host_port *a, const struct host_port *b)
{
	return a->port && a->port == b->port &&
	       (!*a->host || !*b->host || strcasecmp(a->host, b->host) == 0);
}

static int check_ports(const struct listeners *all, struct error *error)
{
	for (size_t i = 0; i < all->count; i++)
		for (size_t j = 0; j < i; j++)
			if (addresses_clash(&all->items[i].bind, &all->items[j].bind))
				return error_set(
					error, -EINVAL,
					"%s and %s both use port %u; give each a port of its own",
					all->items[j].name, all->items[i].name,
					all->items[i].bind.port);
	return 0;
}

static bool is_for_controller(const struct settings *settings, const char *name)
{
	for (size_t i = 0; i < settings->written.controller_listener_names.count; i++)
		if (strcasecmp(settings->written.controller_listener_names.items[i], name) == 0)
			return true;
	return false;
}

/* Leaves `*protocol` alone if the map does not name the listener. */
static int look_up_protocol(const struct settings *settings, const char *listener,
			    unsigned *protocol, struct error *error)
{
	const struct text_list *map = &settings->written.protocol_map;
	bool found = false;

	for (size_t i = 0; i < map->count; i++) {
		char entry[2 * LISTENER_NAME_SIZE], *value = entry;
		unsigned index;

		snprintf(entry, sizeof(entry), "%s", map->items[i]);
		const char *name = text_trim(strsep(&value, ":"));

		if (!value)
			return error_set(error, -EINVAL, "'%s' is not NAME:PROTOCOL", name);
		if (text_parse_choice(text_trim(value), security_protocol_names,
				      SECURITY_PROTOCOL_COUNT, &index, error))
			return -EINVAL;
		if (strcasecmp(name, listener) != 0)
			continue;
		if (found && index != *protocol)
			return error_set(error, -EINVAL, "%s is given two protocols", listener);
		found = true;
		*protocol = index;
	}
	return 0;
}

static int resolve_protocol(const struct settings *settings, struct listener_setting *listener,
			    bool for_controller, struct error *error)
{
	const unsigned unknown = SECURITY_PROTOCOL_COUNT;
	unsigned protocol = for_controller ? SECURITY_PLAINTEXT : unknown;

	for (unsigned i = 0; i < SECURITY_PROTOCOL_COUNT; i++)
		if (strcmp(listener->name, security_protocol_names[i]) == 0)
			protocol = i;
	if (look_up_protocol(settings, listener->name, &protocol, error))
		return given_blame(settings->store, PROTOCOL_MAP, error);
	if (protocol == unknown)
		return settings_refuse(settings, "listeners", error,
				       "%s has no protocol; add %s:PLAINTEXT to " PROTOCOL_MAP,
				       listener->name, listener->name);
	listener->protocol = protocol;
	return 0;
}

static int resolve_advertised(const struct settings *settings, struct listeners *all,
			      struct error *error)
{
	struct listeners advertised;

	if (parse_listeners(settings->written.advertised_listeners, &advertised, error))
		return -EINVAL;
	for (size_t i = 0; i < all->count; i++)
		all->items[i].advertised = all->items[i].bind;
	for (size_t i = 0; i < advertised.count; i++) {
		const struct listener_setting *given = &advertised.items[i];
		struct listener_setting *listener =
			find_listener(all->items, all->count, given->name);

		if (!listener)
			return error_set(
				error, -EINVAL,
				"%s is not among the listeners; add it there or remove it here",
				given->name);
		if (*given->bind.host && is_wildcard(given->bind.host))
			return error_set(
				error, -EINVAL,
				"clients cannot connect to %s; give this host's name or address",
				given->bind.host);
		if (!settings_given(settings, "listeners") && !is_loopback(given->bind.host))
			given_warn(settings->store, "advertised.listeners",
				   "listeners is not set, so the broker listens only on 127.0.0.1");
		listener->advertised = given->bind;
	}
	for (size_t i = 0; i < all->count; i++)
		if (is_wildcard(all->items[i].advertised.host))
			ASSERT(gethostname(all->items[i].advertised.host, HOST_SIZE) == 0);
	return 0;
}

static int choose_inter_broker_listener(struct settings *settings, struct error *error)
{
	const char *name = settings->written.inter_broker_listener_name;
	const char *protocol = settings->written.inter_broker_protocol;
	const char *key = name ? "inter.broker.listener.name" : "security.inter.broker.protocol";
	const char *wanted = name ? name : protocol;
	const struct listener_setting *chosen = find_listener(
		settings->listeners, settings->listener_count, wanted ? wanted : "PLAINTEXT");

	if (wanted && !chosen)
		return settings_refuse(settings, key, error,
				       "'%.100s' is not among the broker's listeners", wanted);
	if (protocol && strcasecmp(protocol, security_protocol_names[chosen->protocol]) != 0)
		return settings_refuse(settings, "security.inter.broker.protocol", error,
				       "brokers use listener %s, which is %s; remove this setting",
				       chosen->name, security_protocol_names[chosen->protocol]);
	settings->inter_broker_listener = chosen ? (size_t)(chosen - settings->listeners) : 0;
	return 0;
}

static int choose_broker_listeners(struct settings *settings, const struct listeners *all,
				   struct error *error)
{
	if (!settings->is_broker)
		return 0;
	for (size_t i = 0; i < all->count; i++)
		if (!is_for_controller(settings, all->items[i].name))
			settings->listeners[settings->listener_count++] = all->items[i];
	if (!settings->listener_count)
		return settings_refuse(
			settings, "listeners", error,
			"none is for clients; add one such as PLAINTEXT://127.0.0.1:9092");
	return choose_inter_broker_listener(settings, error);
}

static bool names_this_host(const struct listener_setting *listener, const char *host)
{
	return is_loopback(host) || strcasecmp(host, listener->bind.host) == 0 ||
	       strcasecmp(host, listener->advertised.host) == 0;
}

static int check_bootstrap_server(const struct settings *settings, const struct listeners *all,
				  const char *server, struct error *error)
{
	struct host_port address;

	if (host_port_parse(server, &address, error))
		return -EINVAL;
	for (size_t i = 0; i < all->count; i++) {
		const struct listener_setting *listener = &all->items[i];

		if (is_for_controller(settings, listener->name) &&
		    names_this_host(listener, address.host) &&
		    (address.port == listener->bind.port ||
		     address.port == listener->advertised.port))
			return 0;
	}
	return error_set(error, -EINVAL,
			 "%s is not this node's controller listener; to form or join a cluster, "
			 "list its voters in controller.quorum.voters",
			 server);
}

/* Starting alone when told of other nodes would make a second cluster without a word. */
static int check_bootstrap_servers(const struct settings *settings, const struct listeners *all,
				   struct error *error)
{
	const struct text_list *servers = &settings->written.bootstrap_servers;

	for (size_t i = 0; !settings->written.voters.count && i < servers->count; i++)
		if (check_bootstrap_server(settings, all, servers->items[i], error))
			return given_blame(settings->store, "controller.quorum.bootstrap.servers",
					   error);
	return 0;
}

static void choose_controller_address(struct settings *settings, struct listeners *all)
{
	const struct text_list *names = &settings->written.controller_listener_names;
	const struct listener_setting *listener =
		names->count ? find_listener(all->items, all->count, names->items[0]) : NULL;

	if (settings->is_voter)
		settings->controller_bind =
			listener ? listener->bind
				 : settings_voter(settings, settings->node_id)->address;
}

/* A node that is no voter has no such listener of its own, and still needs its protocol. */
static int resolve_controller_listener(struct settings *settings, struct error *error)
{
	const struct text_list *names = &settings->written.controller_listener_names;
	struct listener_setting *listener = &settings->controller_listener;

	snprintf(listener->name, sizeof(listener->name), "%s",
		 names->count ? names->items[0] : "CONTROLLER");
	for (char *at = listener->name; *at; at++)
		*at = (char)toupper(*at);
	return resolve_protocol(settings, listener, true, error);
}

static int check_address_limits(const struct settings *settings, struct error *error)
{
	const char *key = "max.connections.per.ip.overrides", *text = settings_given(settings, key);
	struct address_limits limits = {0};

	if (address_limits_parse(&limits, text, HOST_NAMES_SKIP, error))
		return given_blame(settings->store, key, error);
	address_limits_clear(&limits);
	if (settings->max_connections_per_ip == 0 && !(text && *text))
		return settings_refuse(settings, "max.connections.per.ip", error,
				       "0 lets nobody in, unless %s names them", key);
	return 0;
}

int settings_resolve_listeners(struct settings *settings, struct error *error)
{
	struct listeners all;

	if (parse_listeners(settings->written.listeners, &all, error) || check_ports(&all, error))
		return given_blame(settings->store, "listeners", error);
	for (size_t i = 0; i < all.count; i++)
		if (resolve_protocol(settings, &all.items[i],
				     is_for_controller(settings, all.items[i].name), error))
			return -EINVAL;
	if (resolve_advertised(settings, &all, error))
		return given_blame(settings->store, "advertised.listeners", error);
	if (choose_broker_listeners(settings, &all, error) ||
	    resolve_controller_listener(settings, error) || check_address_limits(settings, error))
		return -EINVAL;
	choose_controller_address(settings, &all);
	return check_bootstrap_servers(settings, &all, error);
}

int settings_check_service_ports(const struct settings *settings, struct error *error)
{
	struct service {
		const char *key;
		struct host_port bind; /* with port 0 if it is off */
	} services[LISTENERS_MAX + 3];
	size_t count = 0;

	for (; count < settings->listener_count; count++)
		services[count] = (struct service){"listeners", settings->listeners[count].bind};
	if (settings->clustered)
		services[count++] =
			(struct service){"controller.quorum.voters", settings->controller_bind};
	services[count++] = (struct service){"namesrv.listener", settings->namesrv.bind};
	services[count++] = (struct service){"http.listener", settings->monitoring.http_bind};
	for (size_t i = settings->listener_count; i < count; i++)
		for (size_t j = 0; j < i; j++)
			if (addresses_clash(&services[i].bind, &services[j].bind))
				return settings_refuse(settings, services[i].key, error,
						       "port %u is also in %s; give each its own",
						       services[i].bind.port, services[j].key);
	return 0;
}
