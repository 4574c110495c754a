#include "dataplane/net/ethernet.h"

#include "base/stages.h"
#include "dataplane/net/ip.h"

static bool addressed_to_us(const struct net_stack *stack, const uint8_t *frame, uint16_t type)
{
	const uint8_t *destination = frame + ETHERNET_DESTINATION;

	if (mac_is_group(frame + ETHERNET_SOURCE))
		return false;
	return memcmp(destination, &stack->env.device->mac, MAC_SIZE) == 0 ||
	       (type == ETHERNET_TYPE_ARP && mac_is_group(destination));
}

void net_input(struct net_stack *stack, const struct net_input *input)
{
	IN_STAGE(STAGE_TCP);
	const struct slice *first = input->parts;
	struct link_payload payload;

	stack->counters.frames_received++;
	if (input->part_count == 0 || !link_payload_parse(first->data, first->size, &payload))
		stack->counters.drop_frame_short++;
	else if (payload.vlan != stack->options.vlan)
		stack->counters.drop_other_vlan++;
	else if (!addressed_to_us(stack, first->data, payload.type))
		stack->counters.drop_other_mac++;
	else if (payload.type == ETHERNET_TYPE_IP)
		ip_input(stack, input, &payload);
	else if (payload.type == ETHERNET_TYPE_ARP)
		arp_input(stack, payload.data, payload.size);
	else
		stack->counters.drop_ethertype++;
}

static bool try_short(struct net_stack *stack, const struct short_frame *frame)
{
	uint8_t *room = ethernet_begin(stack, 0);

	if (!room)
		return false;
	memcpy(room, frame->bytes, frame->output.inline_size);
	ethernet_send(stack, &frame->output);
	return true;
}

bool ethernet_send_short(struct net_stack *stack, const struct short_frame *frame)
{
	if (try_short(stack, frame))
		return true;
	if (!stack->link_up || stack->backlog_count == BACKLOG_FRAMES) {
		stack->counters.replies_lost++;
		return false;
	}
	stack->backlog[stack->backlog_count++] = *frame;
	return true;
}

void ethernet_send_backlog(struct net_stack *stack)
{
	unsigned sent = 0;

	while (sent < stack->backlog_count && try_short(stack, &stack->backlog[sent]))
		sent++;
	stack->backlog_count -= sent;
	memmove(stack->backlog, stack->backlog + sent,
		stack->backlog_count * sizeof(*stack->backlog));
}
