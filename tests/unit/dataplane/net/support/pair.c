#include "tests/unit/dataplane/net/support/pair.h"

#include <stdlib.h>

#include "base/check.h"

#define TURN_NS 2000

static struct host *host_of(const struct talker *talker)
{
	return &talker->pair->hosts[talker->side];
}

static void close_if_done(struct talker *talker)
{
	const struct role *role = &talker->role;

	if (talker->sent < role->to_send || talker->received < role->to_receive || role->stays ||
	    (role->waits_for_end && !talker->ended))
		return;
	stream_close(talker->stream);
	talker->stream = NULL;
	talker->pair->busy--;
}

static void write_more(struct talker *talker)
{
	struct random *random = &talker->pair->random;
	size_t most = talker->role.write_bytes ? talker->role.write_bytes : LOAN_BUFFER_SIZE;

	while (!talker->blocked && talker->sent < talker->role.to_send) {
		size_t size = 1 + random_below(random, MAX(most >> random_below(random, 8), 1));

		size = MIN(size, talker->role.to_send - talker->sent);

		size_t written = random_below(random, 2)
					 ? host_write_copy(talker->stream, talker->sent, size)
					 : host_write_loan(host_of(talker), talker->stream,
							   talker->sent, size);
		talker->sent += written;
		talker->blocked = written < size;
	}
	close_if_done(talker);
}

static void resume(struct timer *timer)
{
	struct talker *talker = CONTAINER_OF(timer, struct talker, resume_timer);

	talker->paused = false;
	if (talker->stream)
		stream_resume(talker->stream);
}

static size_t received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	struct talker *talker = stream->owner;
	struct pair *pair = talker->pair;

	ASSERT(talker->stream && !talker->paused && !talker->ended && size > 0);
	ASSERT(pattern_matches(bytes, talker->received, size));
	if (random_below(&pair->random, 1000) < talker->role.pause_chance) {
		size = random_below(&pair->random, size);
		talker->paused = true;
		if (talker->role.pause_ns != TIMER_NEVER)
			timer_arm(&host_of(talker)->timers, &talker->resume_timer,
				  pair->clock.now_ns +
					  random_below(&pair->random, talker->role.pause_ns));
	}
	talker->received += size;
	ASSERT(talker->received <= talker->role.to_receive);
	close_if_done(talker);
	return size;
}

static void writable(struct stream *stream)
{
	struct talker *talker = stream->owner;

	ASSERT(talker->stream && talker->blocked);
	talker->blocked = false;
	write_more(talker);
}

static void connected(struct stream *stream)
{
	struct talker *talker = stream->owner;

	ASSERT(talker->stream && talker->side == CLIENT && !talker->connected);
	talker->connected = true;
}

static void ended(struct stream *stream)
{
	struct talker *talker = stream->owner;

	ASSERT(talker->stream && !talker->ended && talker->received == talker->role.to_receive);
	talker->ended = true;
	close_if_done(talker);
}

static void failed(struct stream *stream, int error)
{
	struct talker *talker = stream->owner;

	ASSERT(talker->stream && error < 0);
	talker->error = error;
	talker->stream = NULL;
	talker->pair->busy--;
	if (talker->side == CLIENT && !talker->other->connected) {
		talker->pair->unopened++;
		talker->pair->busy--;
	} else {
		talker->pair->failures++;
	}
	stream_abort(stream);
}

static const struct stream_handler handler = {received, writable, connected, ended, failed};

static bool accepted(struct acceptor *acceptor, struct stream *stream)
{
	struct pair *pair = CONTAINER_OF(acceptor, struct pair, acceptor);

	list_for_each(link, &pair->unaccepted) {
		struct talker *talker = CONTAINER_OF(link, struct talker, link);

		if (talker->port != stream->peer.port)
			continue;
		link_remove(link);
		list_append(&pair->talkers, link);
		stream->handler = &handler;
		stream->owner = talker;
		talker->stream = stream;
		talker->connected = true;
		write_more(talker);
		return true;
	}
	return false;
}

static struct talker *add_talker(struct pair *pair, enum side side, struct role role)
{
	struct talker *talker = must_allocate(1, sizeof(*talker));

	*talker = (struct talker){
		.pair = pair, .side = side, .role = role, .resume_timer.fire = resume};
	list_append(side == CLIENT ? &pair->talkers : &pair->unaccepted, &talker->link);
	pair->busy++;
	return talker;
}

struct talker *pair_connect(struct pair *pair, struct role client, struct role server)
{
	struct transport *transport = net_transport(pair->hosts[CLIENT].stack);
	struct talker *talker = add_talker(pair, CLIENT, client);

	talker->other = add_talker(pair, SERVER, server);
	talker->other->other = talker;
	ASSERT(transport->ops->connect(transport, &pair->acceptor.address, &handler, talker,
				       &talker->stream) == 0);
	talker->port = talker->other->port = talker->stream->local.port;
	write_more(talker);
	return talker;
}

void pair_start(struct pair *pair, const struct host_setup setups[2], struct cable_faults faults)
{
	struct error error;

	for (int side = CLIENT; side <= SERVER; side++) {
		host_start(&pair->hosts[side], &setups[side], &pair->clock);
		cable_init(&pair->cables[side], faults, &pair->random);
	}
	list_init(&pair->talkers);
	list_init(&pair->unaccepted);
	pair->busy = pair->failures = pair->unopened = 0;
	pair->acceptor = (struct acceptor){
		endpoint_from_ipv4(setups[SERVER].options.address, PAIR_PORT), accepted, NULL};

	struct transport *transport = net_transport(pair->hosts[SERVER].stack);
	ASSERT(transport->ops->listen(transport, &pair->acceptor, &error) == 0);
}

void pair_stop(struct pair *pair)
{
	list_move_all(&pair->talkers, &pair->unaccepted);
	list_for_each(link, &pair->talkers) {
		struct talker *talker = CONTAINER_OF(link, struct talker, link);

		if (talker->stream)
			stream_abort(talker->stream);
		timer_cancel(&talker->resume_timer);
		free(talker);
	}
	for (int side = CLIENT; side <= SERVER; side++) {
		host_stop(&pair->hosts[side]);
		frames_free(&pair->cables[side].frames);
	}
}

/* Runs a turn of each host, and moves the clock to when something can next happen. */
static void step(struct pair *pair, uint64_t end_ns)
{
	uint64_t next_ns = end_ns;

	for (int side = CLIENT; side <= SERVER; side++) {
		cable_deliver(&pair->cables[!side], &pair->hosts[side]);
		host_turn(&pair->hosts[side]);
		cable_take(&pair->cables[side], &pair->hosts[side]);
	}
	for (int side = CLIENT; side <= SERVER; side++) {
		struct host *host = &pair->hosts[side];

		next_ns =
			MIN(next_ns, net_pending(host->stack) ? 0 : timers_next_ns(&host->timers));
		next_ns = MIN(next_ns, cable_next_ns(&pair->cables[side]));
	}
	pair->clock.now_ns = MAX(next_ns, pair->clock.now_ns + TURN_NS);
}

bool pair_finish(struct pair *pair, uint64_t limit_ns)
{
	uint64_t end_ns = pair->clock.now_ns + limit_ns;

	while (pair->busy > 0 && pair->clock.now_ns < end_ns)
		step(pair, end_ns);
	return pair->busy == 0;
}

void pair_run(struct pair *pair, uint64_t duration_ns)
{
	for (uint64_t end_ns = pair->clock.now_ns + duration_ns; pair->clock.now_ns < end_ns;)
		step(pair, end_ns);
}
