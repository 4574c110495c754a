/* ICMP: answers echo requests, and passes errors to the connection that they quote. */
#pragma once

#include "dataplane/net/ip.h"

void icmp_input(struct net_stack *stack, const struct ip_packet *packet);

/* If the message is an error about a TCP segment, sets `flow` and returns the quoted header. */
const uint8_t *icmp_quoted_segment(const uint8_t *message, size_t size, struct net_flow *flow);
