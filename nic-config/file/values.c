#include "nic-config/file/values.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define HEX "[[:xdigit:]]"
#define PCI_SLOT HEX HEX ":[01]" HEX ".[0-7]"
#define MAC_BYTE HEX HEX "[:-]"

/* A Unix socket's path has 107 bytes, and a memif puts a suffix on a second socket's. */
#define LONGEST_SOCKET 102

struct ip_text nic_format_ip(uint32_t ip)
{
	struct in_addr address = {htonl(ip)};
	struct ip_text out;

	inet_ntop(AF_INET, &address, out.text, sizeof(out.text));
	return out;
}

bool nic_is_name(const char *text, size_t longest)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(at == text ? "_" : "_.-", *at))
			return false;
	return *text && strlen(text) <= longest;
}

/* What follows "KIND:", or NULL. */
static char *after_kind(char *text, const char *kind)
{
	size_t length = strlen(kind);

	if (strncasecmp(text, kind, length) != 0 || text[length] != ':')
		return NULL;
	return text_trim(text + length + 1);
}

/* lspci leaves out a domain of 0, and some hosts have domains of five digits. */
static bool parse_pci(const char *text, struct nic_device *device)
{
	bool has_domain = !fnmatch(HEX HEX HEX HEX ":" PCI_SLOT, text, 0) ||
			  !fnmatch("[1-9a-fA-F]" HEX HEX HEX HEX ":" PCI_SLOT, text, 0);

	if (!has_domain && fnmatch(PCI_SLOT, text, 0) != 0)
		return false;
	device->kind = NIC_DEVICE_PCI;
	snprintf(device->name, sizeof(device->name), "%s%s", has_domain ? "" : "0000:", text);
	for (char *at = device->name; *at; at++)
		*at = (char)tolower(*at);
	return true;
}

static int name_virtual_device(struct nic_device *device, const char *name, struct error *error)
{
	bool is_socket = device->kind == NIC_DEVICE_MEMIF;

	if (!is_socket && !nic_is_name(name, IFNAMSIZ - 1))
		return error_set(error, -EINVAL,
				 "'%s' is not an interface's name; use 1 to %d letters, digits, "
				 "'_', '.' or '-'",
				 name, IFNAMSIZ - 1);
	/* DPDK takes the path inside a list of arguments, which has no way to quote. */
	if (is_socket && (!*name || strlen(name) > LONGEST_SOCKET || strpbrk(name, ",=[]")))
		return error_set(error, -EINVAL,
				 "'%s' is not a socket's path; use 1 to %d bytes, without ',', "
				 "'=' or brackets",
				 name, LONGEST_SOCKET);
	snprintf(device->name, sizeof(device->name), "%s", name);
	return 0;
}

static int parse_device(char *text, struct nic_device *device, struct error *error)
{
	static const char *const kinds[] = {
		[NIC_DEVICE_TAP] = "tap",
		[NIC_DEVICE_AF_PACKET] = "af_packet",
		[NIC_DEVICE_AF_XDP] = "af_xdp",
		[NIC_DEVICE_MEMIF] = "memif",
	};

	if (parse_pci(text, device))
		return 0;
	for (unsigned kind = NIC_DEVICE_TAP; kind < ARRAY_SIZE(kinds); kind++) {
		const char *name = after_kind(text, kinds[kind]);

		device->kind = kind;
		if (name)
			return name_virtual_device(device, name, error);
	}
	return error_set(error, -EINVAL,
			 "'%s' is not a device; write a PCI address from 'millrace nic list', "
			 "tap:NAME, af_packet:INTERFACE, af_xdp:INTERFACE, memif:SOCKET or "
			 "bond:DEVICE,DEVICE",
			 text);
}

int nic_parse_devices(char *text, struct nic_port *port, struct error *error)
{
	char *members = after_kind(text, "bond");
	int result = 0;

	port->bond = members != NULL;
	if (!port->bond) {
		port->device_count = 1;
		return parse_device(text, &port->devices[0], error);
	}
	while (members && result == 0) {
		if (port->device_count == NIC_MAX_MEMBERS)
			return error_set(error, -EINVAL, "a bond has at most %d members",
					 NIC_MAX_MEMBERS);
		result = parse_device(text_trim(strsep(&members, ",")),
				      &port->devices[port->device_count++], error);
	}
	return result;
}

int nic_parse_ip(const char *text, uint32_t *ip, struct error *error)
{
	struct in_addr address;

	if (inet_pton(AF_INET, text, &address) != 1)
		return error_set(error, -EINVAL,
				 "'%s' is not an IPv4 address; write one such as 192.0.2.1", text);
	*ip = ntohl(address.s_addr);

	unsigned first = *ip >> 24;
	if (first == 0 || first == IN_LOOPBACKNET || IN_MULTICAST(*ip) || *ip == INADDR_BROADCAST)
		return error_set(error, -EINVAL,
				 "%s cannot be a host on a link; use a unicast address that is not "
				 "loopback",
				 text);
	return 0;
}

int nic_parse_address(char *text, struct nic_address *address, struct error *error)
{
	const char *ip = text_trim(strsep(&text, "/"));
	int64_t length;

	if (nic_parse_ip(ip, &address->ip, error) < 0)
		return -EINVAL;
	if (!text || text_parse_integer(text_trim(text), 1, 32, &length, error) < 0)
		return error_set(error, -EINVAL,
				 "%s needs a prefix length from 1 to 32, as in %s/24", ip, ip);
	address->prefix_length = (unsigned)length;

	/* RFC 3021: a /31 has no network or broadcast address. */
	uint32_t host_mask = ~nic_address_mask(*address), host = address->ip & host_mask;
	if (length < 31 && (host == 0 || host == host_mask))
		return error_set(error, -EINVAL,
				 "%s is the %s address of its subnet; use a host's address", ip,
				 host ? "broadcast" : "network");
	return 0;
}

int nic_parse_mac(const char *text, uint8_t mac[6], struct error *error)
{
	bool valid = !fnmatch(MAC_BYTE MAC_BYTE MAC_BYTE MAC_BYTE MAC_BYTE HEX HEX, text, 0);
	uint8_t any = 0;

	for (size_t i = 0; valid && i < 6; i++) {
		mac[i] = (uint8_t)strtoul(text + 3 * i, NULL, 16);
		any |= mac[i];
	}
	if (!any || (mac[0] & 1))
		return error_set(error, -EINVAL,
				 "'%s' is not a unicast MAC address; write one such as "
				 "02:00:00:00:00:01",
				 text);
	return 0;
}

int nic_parse_offloads(char *text, unsigned *offloads, struct error *error)
{
	/* The first five are in the order of their bits. */
	static const char *const names[] = {"checksum",	 "tso",	 "lro", "scatter",
					    "zero_copy", "auto", "off", "none"};
	enum {
		AUTO = 5,
		OFF
	};
	bool alone = !strchr(text, ',');

	*offloads = 0;
	while (text) {
		unsigned index;

		if (text_parse_choice(text_trim(strsep(&text, ",")), names, ARRAY_SIZE(names),
				      &index, error) < 0)
			return -EINVAL;
		if (index >= AUTO && !alone)
			return error_set(error, -EINVAL,
					 "'%s' stands alone; otherwise list the offloads to use",
					 names[index]);
		if (index < OFF)
			*offloads |= index == AUTO ? NIC_OFFLOAD_ALL : 1U << index;
	}
	if ((*offloads & (NIC_OFFLOAD_TSO | NIC_OFFLOAD_LRO)) &&
	    !(*offloads & NIC_OFFLOAD_CHECKSUM))
		return error_set(error, -EINVAL, "tso and lro need checksum; add it to the list");
	return 0;
}

int nic_parse_devargs(char *text, struct nic_port *port, struct error *error)
{
	size_t used = 0;

	/* Drivers match names exactly, so a space after a comma would lose the argument. */
	while (text) {
		const char *argument = text_trim(strsep(&text, ","));

		if (strpbrk(argument, " \t;#"))
			return error_set(error, -EINVAL,
					 "'%s' is not a driver's argument; write "
					 "KEY=VALUE,KEY=VALUE",
					 argument);
		if (*argument)
			used += snprintf(port->devargs + used, sizeof(port->devargs) - used, "%s%s",
					 used ? "," : "", argument);
		if (used >= sizeof(port->devargs))
			return error_set(error, -EINVAL, "the arguments are too long");
	}
	return 0;
}
