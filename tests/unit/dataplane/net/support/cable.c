#include "tests/unit/dataplane/net/support/cable.h"

#include <stdlib.h>

#define HEADERS_SIZE 100 /* more than any of the stack's */

void cable_init(struct cable *cable, struct cable_faults faults, struct random *random)
{
	*cable = (struct cable){.faults = faults, .random = random};
	list_init(&cable->frames);
}

static bool happens(struct cable *cable, unsigned thousandths)
{
	return random_below(cable->random, 1000) < thousandths;
}

static void schedule(struct cable *cable, struct frame *frame, uint64_t due_ns, bool late)
{
	struct link *before = cable->frames.head.previous;

	frame->due_ns = due_ns + (late ? random_below(cable->random, cable->faults.jitter_ns) : 0);
	while (before != &cable->frames.head &&
	       CONTAINER_OF(before, struct frame, link)->due_ns > frame->due_ns)
		before = before->previous;
	link_insert_after(before, &frame->link);
}

static void hide_options(struct frame *frame, uint32_t kinds)
{
	uint8_t *tcp = frame_transport(frame), *end = tcp + (tcp[12] >> 4) * 4;

	for (uint8_t *option = tcp + 20; option < end;) {
		size_t size = option[0] == 1 ? 1 : option[1];

		if (kinds >> option[0] & 1)
			memset(option, 1, size);
		option += size;
	}
	frame_seal_transport(frame);
}

/* Only what a checksum covers: a NIC's own check catches damage to the rest. */
static void corrupt(struct cable *cable, struct frame *frame)
{
	uint8_t *ip = frame_network(frame);

	ip[random_below(cable->random, load_be16(ip + 2))] ^= 1 << random_below(cable->random, 8);
}

static void carry(struct cable *cable, struct frame *frame, uint64_t now_ns)
{
	const struct cable_faults *faults = &cable->faults;
	uint64_t start_ns = MAX(now_ns, cable->busy_until_ns);

	if (happens(cable, faults->loss) || start_ns - now_ns > faults->queue_ns) {
		free(frame);
		return;
	}
	cable->busy_until_ns = start_ns + frame->size * faults->byte_ps / 1000;

	uint64_t due_ns = cable->busy_until_ns + faults->delay_ns;
	if (frame_is_tcp(frame) && (frame_transport(frame)[13] & SYN))
		hide_options(frame, faults->hidden_kinds);
	if (happens(cable, faults->duplication))
		schedule(cable, frame_copy(frame->bytes, frame->size), due_ns, true);
	if (frame_is_tcp(frame) && happens(cable, faults->corruption))
		corrupt(cable, frame);
	schedule(cable, frame, due_ns, happens(cable, faults->reordering));
}

void cable_take(struct cable *cable, struct host *from)
{
	for (struct frame *frame; (frame = frame_pop(&from->wire));)
		carry(cable, frame, from->clock->now_ns);
}

static void deliver_scattered(struct cable *cable, struct host *to, const struct frame *frame)
{
	struct slice parts[4];
	size_t done = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		size_t left = frame->size - done, size = random_below(cable->random, left + 1);

		if (i == 0)
			size = MAX(size, MIN(left, HEADERS_SIZE));
		parts[i] = (struct slice){frame->bytes + done,
					  i + 1 < ARRAY_SIZE(parts) ? size : left};
		done += size;
	}
	net_input(to->stack, &(struct net_input){.parts = parts, .part_count = ARRAY_SIZE(parts)});
}

void cable_deliver(struct cable *cable, struct host *to)
{
	list_for_each(link, &cable->frames) {
		struct frame *frame = CONTAINER_OF(link, struct frame, link);

		if (frame->due_ns > to->clock->now_ns)
			return;
		link_remove(link);
		if (cable->faults.scatters)
			deliver_scattered(cable, to, frame);
		else
			host_input(to, frame);
		free(frame);
	}
}

uint64_t cable_next_ns(const struct cable *cable)
{
	struct link *first = list_first(&cable->frames);

	return first ? CONTAINER_OF(first, struct frame, link)->due_ns : TIMER_NEVER;
}
