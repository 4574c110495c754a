/* The layouts of Ethernet, ARP, IPv4, ICMP and TCP headers, as byte offsets. */
#pragma once

#include "base/bytes.h"

enum {
	MAC_SIZE = 6,
	ETHERNET_DESTINATION = 0,
	ETHERNET_SOURCE = 6,
	ETHERNET_TYPE = 12,
	ETHERNET_SIZE = 14,
	ETHERNET_MIN_FRAME = 60,
	VLAN_TAG_SIZE = 4,
	VLAN_ID_MASK = 0x0fff,

	ETHERNET_TYPE_IP = 0x0800,
	ETHERNET_TYPE_ARP = 0x0806,
	ETHERNET_TYPE_VLAN = 0x8100,
};

enum {
	ARP_OPERATION = 6,
	ARP_SENDER_MAC = 8,
	ARP_SENDER_ADDRESS = 14,
	ARP_TARGET_MAC = 18,
	ARP_TARGET_ADDRESS = 24,
	ARP_SIZE = 28,

	ARP_REQUEST = 1,
	ARP_REPLY = 2,
};

enum {
	IPV4_VERSION = 0, /* and the header's length in words */
	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_FRAGMENT = 6,
	IPV4_TTL = 8,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_SOURCE = 12,
	IPV4_DESTINATION = 16,
	IPV4_SIZE = 20,
	IPV4_MAX_PACKET = 65535,

	IPV4_DONT_FRAGMENT = 0x4000,
	IPV4_FRAGMENT_MASK = 0x3fff, /* "more fragments" and the offset */
};

enum {
	ICMP_AT_TYPE = 0,
	ICMP_AT_CODE = 1,
	ICMP_AT_CHECKSUM = 2,
	ICMP_AT_MTU = 6,
	ICMP_SIZE = 8,
	ICMP_QUOTED_BYTES = 8, /* of the quoted packet's payload, at least */

	ICMP_TYPE_ECHO_REPLY = 0,
	ICMP_TYPE_UNREACHABLE = 3,
	ICMP_TYPE_ECHO = 8,
	ICMP_TYPE_TIME_EXCEEDED = 11,

	ICMP_CODE_NO_NETWORK = 0,
	ICMP_CODE_NO_PROTOCOL = 2,
	ICMP_CODE_NO_PORT = 3,
	ICMP_CODE_TOO_BIG = 4,
};

enum {
	TCP_AT_SOURCE = 0,
	TCP_AT_DESTINATION = 2,
	TCP_AT_SEQUENCE = 4,
	TCP_AT_ACK = 8,
	TCP_AT_OFFSET = 12,
	TCP_AT_FLAGS = 13,
	TCP_AT_WINDOW = 14,
	TCP_AT_CHECKSUM = 16,
	TCP_AT_URGENT = 18,
	TCP_SIZE = 20,
	TCP_MAX_SIZE = 60,

	TCP_FIN = 0x01,
	TCP_SYN = 0x02,
	TCP_RST = 0x04,
	TCP_PSH = 0x08,
	TCP_ACK = 0x10,
};

/* What follows the Ethernet header and at most one VLAN tag. */
struct link_payload {
	const uint8_t *data;
	size_t size;
	uint16_t type;
	uint16_t vlan; /* 0 when untagged, or tagged only with a priority */
};

static inline bool link_payload_parse(const uint8_t *frame, size_t size,
				      struct link_payload *payload)
{
	size_t header_size = ETHERNET_SIZE;

	if (size < header_size)
		return false;
	payload->vlan = 0;
	if (load_be16(frame + ETHERNET_TYPE) == ETHERNET_TYPE_VLAN) {
		header_size += VLAN_TAG_SIZE;
		if (size < header_size)
			return false;
		payload->vlan = load_be16(frame + ETHERNET_SIZE) & VLAN_ID_MASK;
	}
	payload->type = load_be16(frame + header_size - 2);
	payload->data = frame + header_size;
	payload->size = size - header_size;
	return true;
}

/* Zero unless these bytes begin with a whole IPv4 header. */
static inline size_t ipv4_header_size(const uint8_t *header, size_t size)
{
	if (size < IPV4_SIZE || header[IPV4_VERSION] >> 4 != 4)
		return 0;

	size_t header_size = (size_t)(header[IPV4_VERSION] & 0x0f) * 4;
	return header_size >= IPV4_SIZE && header_size <= size ? header_size : 0;
}

static inline bool ipv4_is_fragment(const uint8_t *header)
{
	return load_be16(header + IPV4_FRAGMENT) & IPV4_FRAGMENT_MASK;
}

static inline bool mac_is_group(const uint8_t *mac)
{
	return mac[0] & 1;
}
