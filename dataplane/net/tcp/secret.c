#include "dataplane/net/tcp/secret.h"

#include <sodium.h>

#include "dataplane/net/stack.h"

_Static_assert(NET_SECRET_SIZE == crypto_shorthash_KEYBYTES, "the secret is a SipHash key");

#define SEQUENCE_TICK_NS 64 /* RFC 6528's 4 us would be overtaken by a fast connection */

/*
 *  31             8   7     6   4   3       0
 * +----------------+------+-------+-----------+
 * |   signature    | SACK |  MSS  |   shift   |
 * +----------------+------+-------+-----------+
 */
#define COOKIE_OFFER_MASK 0xffU
#define COOKIE_SACKS 0x80U
#define COOKIE_MSS_AT 4
#define COOKIE_NO_SCALING 0x0fU

static const uint16_t cookie_mss[8] = {216, 536, 1220, 1380, 1440, 1460, 4036, 8960};

enum purpose {
	FOR_SEQUENCE,
	FOR_TIMESTAMP,
	FOR_PORT,
	FOR_COOKIE,
};

static uint32_t sign(const struct net_stack *stack, enum purpose purpose,
		     const struct net_flow *flow, uint64_t detail, uint64_t period)
{
	uint64_t message[] = {
		(uint64_t)flow->peer_address << 32 | flow->local_address,
		(uint64_t)purpose << 32 | (uint32_t)flow->peer_port << 16 | flow->local_port,
		detail,
		period,
	};
	uint8_t hash[crypto_shorthash_BYTES];

	crypto_shorthash(hash, (const uint8_t *)message, sizeof(message), stack->options.secret);
	return load_be32(hash);
}

uint32_t secret_initial_sequence(const struct net_stack *stack, const struct net_flow *flow)
{
	return sign(stack, FOR_SEQUENCE, flow, 0, 0) +
	       (uint32_t)(stack_now(stack) / SEQUENCE_TICK_NS);
}

uint32_t secret_timestamp_offset(const struct net_stack *stack, const struct net_flow *flow)
{
	return sign(stack, FOR_TIMESTAMP, flow, 0, 0);
}

uint32_t secret_port_offset(struct net_stack *stack, const struct net_flow *flow)
{
	return sign(stack, FOR_PORT, flow, stack->tcp.ports_chosen++, 0);
}

static uint32_t pack_offer(const struct tcp_offer *offer)
{
	uint32_t index = ARRAY_SIZE(cookie_mss) - 1;

	while (index > 0 && cookie_mss[index] > offer->mss)
		index--;
	return (offer->sacks ? COOKIE_SACKS : 0) | index << COOKIE_MSS_AT |
	       (offer->scales ? offer->window_shift : COOKIE_NO_SCALING);
}

static struct tcp_offer unpack_offer(uint32_t bits)
{
	bool scales = (bits & COOKIE_NO_SCALING) != COOKIE_NO_SCALING;

	return (struct tcp_offer){
		.mss = cookie_mss[(bits >> COOKIE_MSS_AT) % ARRAY_SIZE(cookie_mss)],
		.window_shift = scales ? bits & COOKIE_NO_SCALING : 0,
		.scales = scales,
		.sacks = bits & COOKIE_SACKS,
	};
}

static uint32_t cookie_for(const struct net_stack *stack, const struct net_flow *flow,
			   uint32_t peer_sequence, uint32_t offer_bits, unsigned periods_ago)
{
	uint32_t signature =
		sign(stack, FOR_COOKIE, flow, (uint64_t)offer_bits << 32 | peer_sequence,
		     stack_now(stack) / COOKIE_PERIOD_NS - periods_ago);

	return (signature & ~COOKIE_OFFER_MASK) | offer_bits;
}

uint32_t secret_make_cookie(const struct net_stack *stack, const struct net_flow *flow,
			    uint32_t peer_sequence, const struct tcp_offer *offer)
{
	return cookie_for(stack, flow, peer_sequence, pack_offer(offer), 0);
}

bool secret_open_cookie(const struct net_stack *stack, const struct net_flow *flow,
			uint32_t peer_sequence, uint32_t cookie, struct tcp_offer *offer)
{
	uint32_t bits = cookie & COOKIE_OFFER_MASK;

	*offer = unpack_offer(bits);
	return cookie == cookie_for(stack, flow, peer_sequence, bits, 0) ||
	       cookie == cookie_for(stack, flow, peer_sequence, bits, 1);
}
