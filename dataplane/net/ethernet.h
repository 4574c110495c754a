/* Frames on their way out. Those on their way in enter at net_input. */
#pragma once

#include "dataplane/net/stack.h"
#include "dataplane/net/wire.h"

/* Returns where the payload goes. */
static inline uint8_t *ethernet_write(const struct net_stack *stack, uint8_t *frame,
				      const struct mac_address *destination, uint16_t type)
{
	memcpy(frame + ETHERNET_DESTINATION, destination, MAC_SIZE);
	memcpy(frame + ETHERNET_SOURCE, &stack->env.device->mac, MAC_SIZE);
	if (stack->options.vlan) {
		store_be16(frame + ETHERNET_TYPE, ETHERNET_TYPE_VLAN);
		store_be16(frame + ETHERNET_SIZE, stack->options.vlan);
	}
	store_be16(frame + stack->link_header_size - 2, type);
	return frame + stack->link_header_size;
}

/* NULL when the link is down or the device is full. Otherwise ethernet_send must follow. */
static inline uint8_t *ethernet_begin(struct net_stack *stack, unsigned loan_count)
{
	return stack->link_up ? stack->env.device->ops->begin(stack->env.device, loan_count) : NULL;
}

static inline void ethernet_send(struct net_stack *stack, const struct net_output *output)
{
	stack->counters.packets_sent++;
	stack->env.device->ops->send(stack->env.device, output);
}

/* Sends a copy now, or at a later flush. False if it is lost. */
bool ethernet_send_short(struct net_stack *stack, const struct short_frame *frame);
void ethernet_send_backlog(struct net_stack *stack);
