/* Packets as a test describes them, and the frames that carry them. */
#pragma once

#include "tests/unit/dataplane/net/support/host.h"

struct block {
	uint32_t start, end;
};

/* Sequence numbers count from each side's SYN, so a stream's first byte is 1. */
struct segment {
	uint8_t flags;
	uint32_t sequence, ack;
	uint32_t size; /* of the payload, which is the pattern */
	uint16_t window;
	bool shut; /* a window of zero; without this, a test that names none gets the usual one */

	uint16_t mss;
	bool scales, sack_permitted, stamped;
	uint8_t shift;
	uint32_t timestamp, echo;
	struct block sacks[4];	  /* up to the first that is all zero */
	struct slice raw_options; /* sent in place of all those */
};

/* A connection as the scripted peer sees it. "Local" is the stack under test. */
struct conversation {
	struct net_flow flow;
	struct mac_address peer_mac;
	uint16_t vlan;
	uint32_t peer_base, local_base; /* the numbers of the SYNs */
};

/* These make frames from the peer to the stack. */
struct frame *ip_frame(const struct conversation *conversation, uint8_t protocol, size_t size);
struct frame *segment_frame(const struct conversation *conversation, const struct segment *segment);
struct frame *arp_frame(const struct conversation *conversation, uint16_t operation,
			uint32_t target);

/* An ICMP error that quotes the stack's segment with this sequence number. */
struct frame *icmp_error_frame(const struct conversation *conversation, uint8_t type, uint8_t code,
			       uint16_t mtu, uint32_t sequence);

/* Reads a frame from the stack. A SYN sets local_base. Stops the process if the payload is wrong.
 */
struct segment segment_read(struct conversation *conversation, struct frame *frame);
