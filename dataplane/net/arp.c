#include "dataplane/net/arp.h"

#include "dataplane/net/ethernet.h"

#define FRESH_NS (60 * NS_PER_S)
#define FIRST_RETRY_NS (200 * NS_PER_MS) /* doubles, so that the four requests take 3 s */
#define MAX_REQUESTS 4
#define MAX_UNUSED 1024
#define ANNOUNCEMENTS 3
#define ANNOUNCE_INTERVAL_NS (2 * NS_PER_S) /* RFC 5227 */

/* Hardware type, protocol type and the lengths of their addresses. */
static const uint8_t ethernet_and_ip[ARP_OPERATION] = {0, 1, 0x08, 0x00, MAC_SIZE, 4};
static const struct mac_address broadcast = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

static bool send_message(struct net_stack *stack, uint16_t operation,
			 const struct mac_address *destination, uint32_t target)
{
	struct short_frame frame = {
		.output = {.inline_size = ETHERNET_MIN_FRAME, .l2_size = stack->link_header_size}};
	uint8_t *message = ethernet_write(stack, frame.bytes, destination, ETHERNET_TYPE_ARP);

	memcpy(message, ethernet_and_ip, sizeof(ethernet_and_ip));
	store_be16(message + ARP_OPERATION, operation);
	memcpy(message + ARP_SENDER_MAC, &stack->env.device->mac, MAC_SIZE);
	store_be32(message + ARP_SENDER_ADDRESS, stack->options.address);
	if (operation == ARP_REPLY)
		memcpy(message + ARP_TARGET_MAC, destination, MAC_SIZE);
	store_be32(message + ARP_TARGET_ADDRESS, target);
	return ethernet_send_short(stack, &frame);
}

static void send_request(struct net_stack *stack, uint32_t target)
{
	stack->counters.arp_requests_sent += send_message(stack, ARP_REQUEST, &broadcast, target);
}

static void ask(struct neighbor *neighbor)
{
	struct net_stack *stack = neighbor->stack;

	send_request(stack, neighbor->address);
	timer_arm(stack->env.timers, &neighbor->timer,
		  stack_now(stack) + (FIRST_RETRY_NS << neighbor->requests++));
}

void neighbor_check(struct neighbor *neighbor)
{
	neighbor->fresh_until_ns = TIMER_NEVER;
	neighbor->requests = 0;
	ask(neighbor);
}

static void request_timed_out(struct timer *timer)
{
	struct neighbor *neighbor = CONTAINER_OF(timer, struct neighbor, timer);

	if (neighbor->requests < MAX_REQUESTS) {
		ask(neighbor);
		return;
	}
	neighbor->stack->counters.arp_failures++;
	neighbor->resolved = false;
	neighbor->fresh_until_ns = 0;
	tcp_neighbor_failed(&neighbor->waiting);
}

static uint64_t hash_address(uint32_t address)
{
	return hash_bytes(&address, sizeof(address));
}

static struct neighbor *find(const struct net_stack *stack, uint32_t address)
{
	hash_table_for_each_match(link, &stack->arp.table, hash_address(address)) {
		struct neighbor *neighbor = CONTAINER_OF(link, struct neighbor, hash_link);

		if (neighbor->address == address)
			return neighbor;
	}
	return NULL;
}

static void forget_oldest(struct net_stack *stack)
{
	struct neighbor *oldest =
		CONTAINER_OF(list_pop(&stack->arp.unused), struct neighbor, unused_link);

	stack->arp.unused_count--;
	timer_cancel(&oldest->timer);
	hash_table_remove(&stack->arp.table, &oldest->hash_link);
	heap_free(stack->env.heap, oldest);
}

static struct neighbor *create(struct net_stack *stack, uint32_t address)
{
	struct neighbor *neighbor = heap_allocate(stack->env.heap, sizeof(*neighbor));

	if (!neighbor)
		return NULL;
	*neighbor = (struct neighbor){
		.address = address, .stack = stack, .timer.fire = request_timed_out};
	list_init(&neighbor->waiting);
	hash_table_insert(&stack->arp.table, &neighbor->hash_link, hash_address(address));
	return neighbor;
}

static void resolve(struct neighbor *neighbor, const struct mac_address *mac)
{
	neighbor->mac = *mac;
	neighbor->resolved = true;
	list_move_all(&neighbor->stack->tcp.output, &neighbor->waiting);
}

struct neighbor *neighbor_acquire(struct net_stack *stack, uint32_t address,
				  const struct mac_address *guess)
{
	struct neighbor *neighbor = find(stack, address);

	if (!neighbor && !(neighbor = create(stack, address)))
		return NULL;
	if (link_listed(&neighbor->unused_link)) {
		link_remove(&neighbor->unused_link);
		stack->arp.unused_count--;
	}
	neighbor->users++;
	if (guess && !neighbor->resolved)
		resolve(neighbor, guess);
	return neighbor;
}

void neighbor_release(struct neighbor *neighbor)
{
	struct net_stack *stack = neighbor->stack;

	if (--neighbor->users > 0)
		return;
	if (stack->arp.unused_count == MAX_UNUSED)
		forget_oldest(stack);
	list_append(&stack->arp.unused, &neighbor->unused_link);
	stack->arp.unused_count++;
}

void net_learn(struct net_stack *stack, const struct net_neighbor *learned)
{
	if (learned->overheard && !find(stack, learned->address))
		return;

	struct neighbor *neighbor = neighbor_acquire(stack, learned->address, NULL);
	if (!neighbor)
		return;
	timer_cancel(&neighbor->timer);
	neighbor->fresh_until_ns = stack_now(stack) + FRESH_NS;
	resolve(neighbor, &learned->mac);
	neighbor_release(neighbor);
}

static bool well_formed(const uint8_t *message, size_t size)
{
	if (size < ARP_SIZE || memcmp(message, ethernet_and_ip, sizeof(ethernet_and_ip)) != 0)
		return false;

	uint16_t operation = load_be16(message + ARP_OPERATION);
	return (operation == ARP_REQUEST || operation == ARP_REPLY) &&
	       !mac_is_group(message + ARP_SENDER_MAC);
}

void arp_input(struct net_stack *stack, const uint8_t *message, size_t size)
{
	if (!well_formed(message, size)) {
		stack->counters.drop_arp_malformed++;
		return;
	}
	struct net_neighbor sender = {
		.address = load_be32(message + ARP_SENDER_ADDRESS),
		.overheard = load_be32(message + ARP_TARGET_ADDRESS) != stack->options.address,
	};
	memcpy(&sender.mac, message + ARP_SENDER_MAC, MAC_SIZE);

	if (sender.address == stack->options.address) {
		/* Some devices hand our own broadcasts back. */
		if (memcmp(&sender.mac, &stack->env.device->mac, MAC_SIZE) != 0)
			stack->counters.drop_arp_conflict++;
		return;
	}
	if (net_on_link(stack, sender.address)) {
		net_learn(stack, &sender);
		if (stack->env.hooks.learned)
			stack->env.hooks.learned(stack->env.hooks.context, &sender);
	}
	if (!sender.overheard && load_be16(message + ARP_OPERATION) == ARP_REQUEST)
		stack->counters.arp_replies_sent +=
			send_message(stack, ARP_REPLY, &sender.mac, sender.address);
}

static void announce(struct timer *timer)
{
	struct net_stack *stack = CONTAINER_OF(timer, struct net_stack, arp.announce_timer);

	send_request(stack, stack->options.address);
	if (--stack->arp.announcements_left > 0)
		timer_arm(stack->env.timers, timer, stack_now(stack) + ANNOUNCE_INTERVAL_NS);
}

void arp_link_up(struct net_stack *stack)
{
	/* The cable may lead somewhere else now. */
	hash_table_for_each(link, &stack->arp.table) {
		struct neighbor *neighbor = CONTAINER_OF(link, struct neighbor, hash_link);

		timer_cancel(&neighbor->timer);
		neighbor->fresh_until_ns = 0;
		list_move_all(&stack->tcp.output, &neighbor->waiting);
	}
	if (stack->options.announces) {
		stack->arp.announcements_left = ANNOUNCEMENTS;
		announce(&stack->arp.announce_timer);
	}
}

void arp_init(struct net_stack *stack)
{
	list_init(&stack->arp.unused);
	stack->arp.announce_timer.fire = announce;
}

void arp_destroy(struct net_stack *stack)
{
	timer_cancel(&stack->arp.announce_timer);
	while (stack->arp.unused_count > 0)
		forget_oldest(stack);
	hash_table_destroy(&stack->arp.table);
}
