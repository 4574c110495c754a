#include "nic-config/file/agreement.h"

#include <errno.h>
#include <net/ethernet.h>
#include <string.h>

#include "nic-config/file/values.h"

/* A rule fills in the error, and returns the key to blame or AGREED. */
#define AGREED NIC_KEY_COUNT

typedef enum nic_key rule(const struct nic_file *file, const struct nic_port *port,
			  struct error *error);

static enum nic_key has_required_keys(const struct nic_file *file UNUSED,
				      const struct nic_port *port, struct error *error)
{
	if (!port->lines.keys[NIC_KEY_DEVICE])
		return error_set(error, NIC_KEY_DEVICE,
				 "[port %s] has none; add one such as 'device = 0000:3b:00.0'",
				 port->name);
	if (!port->lines.keys[NIC_KEY_ADDRESS])
		return error_set(error, NIC_KEY_ADDRESS,
				 "[port %s] has none; add one such as 'address = 192.0.2.5/24'",
				 port->name);
	return AGREED;
}

static bool is_neighbour(const struct nic_port *port, uint32_t ip, struct error *error)
{
	if (ip == port->address.ip)
		return error_set(error, false, "%s is the port's own address; use another",
				 nic_format_ip(ip).text);
	/* Clouds give a host a /32, and a gateway that is on the link all the same. */
	if (port->address.prefix_length < 32 && !nic_address_covers(port->address, ip))
		return error_set(error, false,
				 "%s is outside the subnet of %s/%u; use an address inside it",
				 nic_format_ip(ip).text, nic_format_ip(port->address.ip).text,
				 port->address.prefix_length);
	return true;
}

static enum nic_key gateway_is_on_link(const struct nic_file *file UNUSED,
				       const struct nic_port *port, struct error *error)
{
	return !port->gateway || is_neighbour(port, port->gateway, error) ? AGREED
									  : NIC_KEY_GATEWAY;
}

static enum nic_key host_address_is_for_tap(const struct nic_file *file UNUSED,
					    const struct nic_port *port, struct error *error)
{
	if (!port->host_address.ip)
		return AGREED;
	if (port->bond || port->devices[0].kind != NIC_DEVICE_TAP)
		return error_set(error, NIC_KEY_HOST_ADDRESS,
				 "only a lone tap has a kernel's end to set up; remove the line");
	return is_neighbour(port, port->host_address.ip, error) ? AGREED : NIC_KEY_HOST_ADDRESS;
}

static bool has_kind(const struct nic_port *port, enum nic_device_kind kind)
{
	for (unsigned i = 0; i < port->device_count; i++)
		if (port->devices[i].kind == kind)
			return true;
	return false;
}

static enum nic_key devices_can_do_it(const struct nic_file *file UNUSED,
				      const struct nic_port *port, struct error *error)
{
	bool has_xdp = has_kind(port, NIC_DEVICE_AF_XDP);

	if (has_xdp && port->bond)
		return error_set(error, NIC_KEY_DEVICE,
				 "af_xdp devices cannot be bonded, as each needs its buffers to "
				 "itself; use PCI or af_packet members");
	if (has_xdp && port->mtu > NIC_MAX_XDP_MTU)
		return error_set(error, NIC_KEY_MTU, "af_xdp takes at most %d; lower it",
				 NIC_MAX_XDP_MTU);
	if (port->bond && port->mtu > ETHERMTU &&
	    (has_kind(port, NIC_DEVICE_TAP) || has_kind(port, NIC_DEVICE_AF_PACKET)))
		return error_set(error, NIC_KEY_MTU,
				 "a bond of tap or af_packet devices takes at most %d; lower it",
				 ETHERMTU);
	return AGREED;
}

static enum nic_key role_is_for_memif(const struct nic_file *file UNUSED,
				      const struct nic_port *port, struct error *error)
{
	if (port->role == NIC_ROLE_AUTO || has_kind(port, NIC_DEVICE_MEMIF))
		return AGREED;
	return error_set(error, NIC_KEY_ROLE, "only a memif has a role; remove the line");
}

static enum nic_key each_queue_has_a_shard(const struct nic_file *file, const struct nic_port *port,
					   struct error *error)
{
	if (port->queues <= file->shards)
		return AGREED;
	return error_set(error, NIC_KEY_QUEUES, "each queue needs a shard; use at most %u, or auto",
			 file->shards);
}

/* tap:x and af_packet:x are one interface. */
static bool same_device(const struct nic_device *a, const struct nic_device *b)
{
	return (a->kind == NIC_DEVICE_MEMIF) == (b->kind == NIC_DEVICE_MEMIF) &&
	       !strcmp(a->name, b->name);
}

static const struct nic_port *earlier_user(const struct nic_file *file,
					   const struct nic_device *device)
{
	for (const struct nic_port *port = file->ports;; port++)
		for (unsigned i = 0; i < port->device_count; i++)
			if (same_device(&port->devices[i], device))
				return &port->devices[i] == device ? NULL : port;
}

static enum nic_key devices_are_its_own(const struct nic_file *file, const struct nic_port *port,
					struct error *error)
{
	for (unsigned i = 0; i < port->device_count; i++) {
		const struct nic_port *other = earlier_user(file, &port->devices[i]);

		if (other)
			return error_set(error, NIC_KEY_DEVICE,
					 "%s is already used on line %u; name each device once",
					 port->devices[i].name, other->lines.keys[NIC_KEY_DEVICE]);
	}
	return AGREED;
}

static enum nic_key address_is_its_own(const struct nic_file *file, const struct nic_port *port,
				       struct error *error)
{
	for (const struct nic_port *other = file->ports; other < port; other++)
		if (other->address.ip == port->address.ip)
			return error_set(error, NIC_KEY_ADDRESS,
					 "%s is already used on line %u; give each port its own",
					 nic_format_ip(port->address.ip).text,
					 other->lines.keys[NIC_KEY_ADDRESS]);
	return AGREED;
}

int nic_ports_agree(const struct nic_file *file, struct error *error)
{
	static rule *const rules[] = {has_required_keys,       gateway_is_on_link,
				      host_address_is_for_tap, devices_can_do_it,
				      role_is_for_memif,       each_queue_has_a_shard,
				      devices_are_its_own,     address_is_its_own};

	for (unsigned i = 0; i < file->port_count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(rules); j++) {
			enum nic_key key = rules[j](file, &file->ports[i], error);

			if (key != AGREED)
				return nic_file_blame(file, &file->ports[i], key, -EINVAL, error);
		}
	return 0;
}
