#include "control/quorum/seats.h"

#include "base/logger.h"
#include "control/quorum/transport.h"

/* What the configuration has for one node: the folder asked about, and any other. */
struct seat {
	const struct raft_server *own, *other;
};

static struct seat find_seat(const struct seats *seats, int32_t node_id, raft_id id)
{
	const struct raft_configuration *configuration = &seats->raft->configuration;
	struct seat seat = {0};

	for (unsigned i = 0; i < configuration->n; i++) {
		const struct raft_server *server = &configuration->servers[i];

		if (voter_node_id(server->address) != node_id)
			continue;
		if (id ? server->id == id : !seat.own)
			seat.own = server;
		else if (!seat.other || seat.other->role == RAFT_VOTER)
			seat.other = server;
	}
	return seat;
}

bool seats_is_held(const struct seats *seats, int32_t node_id, raft_id id)
{
	struct seat seat = find_seat(seats, node_id, id);

	return seat.own && seat.own->role == RAFT_VOTER && !seat.other;
}

bool seats_are_all_held(const struct seats *seats)
{
	for (size_t i = 0; i < seats->settings->voter_count; i++)
		if (!seats_is_held(seats, seats->settings->voters[i].id, 0))
			return false;
	return true;
}

void seats_claim(struct seats *seats, int32_t node_id, raft_id id)
{
	const struct voter_setting *voter = settings_voter(seats->settings, node_id);

	if (voter && node_id != seats->settings->node_id)
		seats->claims[voter - seats->settings->voters] = id;
}

/* A claim is repeated until it is met, so a change that fails is simply made again. */
static void on_changed(struct raft_change *change, int status UNUSED)
{
	CONTAINER_OF(change, struct seats, change)->changing = false;
}

/* The library's own catching up would hold the log still for as long as it took. */
static bool has_caught_up(const struct seats *seats, raft_id id)
{
	raft_index matched;

	return raft_match_index(seats->raft, id, &matched) == 0 &&
	       matched == raft_last_index(seats->raft);
}

/* Returns 0 if it began a change. */
static int take_step(struct seats *seats, int32_t node_id, raft_id id)
{
	struct seat seat = find_seat(seats, node_id, id);
	struct voter_address address = voter_address(node_id, id);
	bool votes = seat.own && seat.own->role == RAFT_VOTER;

	if (seat.other && (votes || seat.other->role != RAFT_VOTER))
		return raft_remove(seats->raft, &seats->change, seat.other->id, on_changed);
	if (!seat.own)
		return raft_add(seats->raft, &seats->change, id, address.text, on_changed);
	if (seat.own->role == RAFT_SPARE)
		return raft_assign(seats->raft, &seats->change, id, RAFT_STANDBY, on_changed);
	if (votes || !has_caught_up(seats, id))
		return RAFT_BUSY;

	int status = raft_assign(seats->raft, &seats->change, id, RAFT_VOTER, on_changed);

	if (!status)
		logger_info("node %d has caught up with the metadata log, and becomes a voter",
			    node_id);
	return status;
}

void seats_advance(struct seats *seats)
{
	for (size_t i = 0; i < seats->settings->voter_count && !seats->changing; i++) {
		int32_t node_id = seats->settings->voters[i].id;

		if (seats->claims[i] && seats_is_held(seats, node_id, seats->claims[i]))
			seats->claims[i] = 0;
		if (seats->claims[i])
			seats->changing = take_step(seats, node_id, seats->claims[i]) == 0;
	}
}
