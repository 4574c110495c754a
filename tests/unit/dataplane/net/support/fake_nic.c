#include "tests/unit/dataplane/net/support/fake_nic.h"

#include <stdlib.h>

#include "base/check.h"

struct packet {
	struct link link;
	struct net_output output;
	uint8_t *inline_bytes;
	size_t size;
	struct loan loans[];
};

static struct fake_nic *nic_of(struct net_device *device)
{
	return CONTAINER_OF(device, struct fake_nic, device);
}

static size_t headers_size(const struct net_output *output)
{
	return (size_t)output->l2_size + output->l3_size + output->l4_size;
}

static uint8_t *begin(struct net_device *device, unsigned loan_count)
{
	struct fake_nic *nic = nic_of(device);

	ASSERT(!nic->room && loan_count <= device->limits.loans_per_packet);
	if (nic->queued_count >= nic->ring_size)
		return NULL;
	nic->promised_loans = loan_count;
	nic->room = malloc(device->limits.inline_bytes); /* left dirty, as an mbuf would be */
	ASSERT(nic->room);
	return nic->room;
}

/* Each frame that the packet becomes may draw on only so many loans. */
static void check_loans_per_frame(const struct net_output *output, uint32_t most)
{
	size_t position = output->inline_size - headers_size(output), frame = 0;
	size_t mss = output->tso_mss ? output->tso_mss : SIZE_MAX;
	unsigned count = 0;

	for (unsigned i = 0; i < output->loan_count; i++) {
		count = position / mss == frame ? count + 1 : 1;
		ASSERT(count <= most);
		frame = position / mss;
		position += output->loans[i].size;
		if ((position - 1) / mss != frame)
			count = 1;
		frame = (position - 1) / mss;
	}
}

static void check_limits(const struct fake_nic *nic, const struct net_output *output, size_t size)
{
	const struct net_device_limits *limits = &nic->device.limits;

	ASSERT(output->inline_size <= limits->inline_bytes);
	ASSERT(output->inline_size >= headers_size(output));
	ASSERT(output->loan_count <= nic->promised_loans);
	ASSERT(!output->fill_ip_checksum || limits->ip_checksum);
	ASSERT(!output->fill_tcp_checksum || limits->tcp_checksum);
	if (limits->loans_per_frame)
		check_loans_per_frame(output, limits->loans_per_frame);
	if (!output->tso_mss) {
		ASSERT(size <= nic->mtu + output->l2_size);
		return;
	}
	ASSERT(output->fill_tcp_checksum && size <= limits->tso_bytes);
	ASSERT(output->tso_mss >= limits->tso_min_mss && output->tso_mss <= limits->tso_max_mss);
	ASSERT(size > headers_size(output) + output->tso_mss);
	ASSERT(headers_size(output) + output->tso_mss <= nic->mtu + output->l2_size);
	ASSERT(load_be16(nic->room + output->l2_size + 2) == size - output->l2_size);
}

static void send_packet(struct net_device *device, const struct net_output *output)
{
	struct fake_nic *nic = nic_of(device);
	struct packet *packet =
		must_allocate(1, sizeof(*packet) + output->loan_count * sizeof(struct loan));

	ASSERT(nic->room);
	packet->output = *output;
	packet->inline_bytes = nic->room;
	packet->size = output->inline_size;
	for (unsigned i = 0; i < output->loan_count; i++) {
		const struct loan *loan = &output->loans[i];

		ASSERT(loan->size > 0 && loan->size <= device->limits.loan_bytes);
		ASSERT(loan->buffer->io_address && buffer_on_loan(loan->buffer));
		buffer_retain(loan->buffer);
		packet->loans[i] = *loan;
		packet->size += loan->size;
	}
	check_limits(nic, output, packet->size);
	nic->room = NULL;
	list_append(&nic->queued, &packet->link);
	nic->queued_count++;
}

void fake_nic_init(struct fake_nic *nic, struct mac_address mac, struct net_device_limits limits,
		   uint32_t mtu)
{
	static const struct net_device_ops ops = {begin, send_packet};

	*nic = (struct fake_nic){.device = {&ops, mac, limits}, .mtu = mtu, .ring_size = 4096};
	list_init(&nic->queued);
	list_init(&nic->transmitted);
}

static struct frame *flatten(const struct packet *packet)
{
	struct frame *frame = frame_create(packet->size);
	uint8_t *end = mempcpy(frame->bytes, packet->inline_bytes, packet->output.inline_size);

	for (unsigned i = 0; i < packet->output.loan_count; i++)
		end = mempcpy(end, packet->loans[i].data, packet->loans[i].size);
	return frame;
}

static void emit(const struct net_output *output, struct frame *frame, struct list *wire)
{
	if (output->fill_ip_checksum || output->tso_mss)
		frame_seal_ip(frame);
	if (output->fill_tcp_checksum)
		frame_seal_transport(frame);
	ASSERT(frame_type(frame) != 0x0800 || frame_is_sealed(frame));
	list_append(wire, &frame->link);
}

static void segment(const struct net_output *output, const struct frame *whole, struct list *wire)
{
	size_t headers = headers_size(output), total = whole->size - headers;

	for (size_t done = 0; done < total; done += output->tso_mss) {
		size_t size = MIN(total - done, output->tso_mss);
		struct frame *frame = frame_create(headers + size);

		memcpy(mempcpy(frame->bytes, whole->bytes, headers), whole->bytes + headers + done,
		       size);
		store_be16(frame_network(frame) + 2, (uint16_t)(frame->size - output->l2_size));

		uint8_t *tcp = frame_transport(frame);
		store_be32(tcp + 4, load_be32(tcp + 4) + (uint32_t)done);
		if (done + size < total)
			tcp[13] &= ~(FIN | PSH);
		emit(output, frame, wire);
	}
}

static void release_to(struct fake_nic *nic, unsigned kept)
{
	for (; nic->transmitted_count > kept; nic->transmitted_count--) {
		struct packet *packet =
			CONTAINER_OF(list_pop(&nic->transmitted), struct packet, link);

		for (unsigned i = 0; i < packet->output.loan_count; i++)
			buffer_return(packet->loans[i].buffer);
		free(packet);
	}
}

void fake_nic_transmit(struct fake_nic *nic, struct list *wire)
{
	list_for_each(link, &nic->queued) {
		struct packet *packet = CONTAINER_OF(link, struct packet, link);
		struct frame *frame = flatten(packet);

		if (packet->output.tso_mss) {
			segment(&packet->output, frame, wire);
			free(frame);
		} else {
			emit(&packet->output, frame, wire);
		}
		free(packet->inline_bytes);
	}
	list_move_all(&nic->transmitted, &nic->queued);
	nic->transmitted_count += nic->queued_count;
	nic->queued_count = 0;
	release_to(nic, nic->free_lag);
}

void fake_nic_release(struct fake_nic *nic)
{
	release_to(nic, 0);
}
