#include "control/broker/uplink.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/logger.h"
#include "control/peer/messages.h"

#define ROUND_NS (25 * NS_PER_MS)

static void on_surveyed(struct remote_call *call, const struct frame *answer)
{
	struct voter_link *link = CONTAINER_OF(call, struct voter_link, survey);
	struct uplink *uplink = link->uplink;
	struct reader reader = reader_of(answer ? answer->body : (struct slice){0}, NULL);
	struct survey_response response;

	link->answered = survey_response_decode(&response, &reader, 0);
	link->empty = response.empty;
	if (!link->answered)
		return;
	/* Two founders would make two clusters. */
	if (response.empty && response.founder_id != uplink->settings->voters[0].id) {
		link->answered = false;
		uplink->lists_differ = true;
	}
	if (response.leads && !uplink->controller)
		uplink->controller = link;
}

void uplink_init(struct uplink *uplink, const struct settings *settings, struct peers *peers,
		 struct timers *timers)
{
	*uplink = (struct uplink){.settings = settings,
				  .timers = timers,
				  .quorum_leader_id = -1,
				  .round.fire = timer_idle,
				  .doubt.fire = timer_idle};
	for (size_t i = 0; i < settings->voter_count; i++) {
		if (settings->voters[i].id == settings->node_id)
			continue;

		struct voter_link *link = &uplink->links[uplink->link_count++];

		*link = (struct voter_link){
			.uplink = uplink,
			.survey = {.request.code = PEER_SURVEY, .done = on_surveyed}};
		remote_init(&link->remote, peers, settings->voters[i].id);
	}
}

void uplink_close(struct uplink *uplink)
{
	for (size_t i = 0; i < uplink->link_count; i++)
		remote_hang_up(&uplink->links[i].remote);
	uplink->controller = NULL;
}

static struct voter_link *find_link(struct uplink *uplink, int32_t node_id)
{
	for (size_t i = 0; i < uplink->link_count; i++)
		if (uplink->links[i].remote.node_id == node_id)
			return &uplink->links[i];
	return NULL;
}

/* The last leader may never answer, and whoever waits on it should try the next one now. */
static void follow_quorum(struct uplink *uplink, int32_t leader_id)
{
	struct voter_link *last = find_link(uplink, uplink->quorum_leader_id);

	if (leader_id != uplink->quorum_leader_id && last) {
		uplink->controller = NULL;
		remote_hang_up(&last->remote);
	}
	uplink->quorum_leader_id = leader_id;
	if (leader_id >= 0)
		uplink->controller = find_link(uplink, leader_id);
}

static void survey_all(struct uplink *uplink)
{
	uint64_t now_ns = clock_monotonic_ns(),
		 patience_ns = 2 * (uint64_t)uplink->settings->election_timeout_ms * NS_PER_MS;

	timer_arm(uplink->timers, &uplink->round, now_ns + ROUND_NS);
	for (struct voter_link *link = uplink->links; link < uplink->links + uplink->link_count;
	     link++) {
		if (remote_call_is_out(&link->survey) && now_ns - link->asked_ns > patience_ns)
			remote_hang_up(&link->remote);
		if (remote_call_is_out(&link->survey))
			continue;
		link->asked_ns = now_ns;
		remote_send(&link->remote, &link->survey);
	}
}

static void decide_founding(const struct uplink *uplink, struct quorum *quorum)
{
	size_t empty = 0, in_use = 0;

	for (size_t i = 0; i < uplink->link_count; i++) {
		empty += uplink->links[i].answered && uplink->links[i].empty;
		in_use += uplink->links[i].answered && !uplink->links[i].empty;
	}
	if (in_use || empty == uplink->link_count)
		quorum_decide(quorum, !in_use);
}

void uplink_advance(struct uplink *uplink, struct quorum *quorum, struct quorum_state state)
{
	follow_quorum(uplink, state.leader_id);
	if (state.undecided)
		decide_founding(uplink, quorum);

	bool leads = state.leader_id == uplink->settings->node_id;
	bool seeks = quorum ? state.leader_id < 0 || !state.seated : !uplink->controller;

	if (seeks && !leads && !timer_armed(&uplink->round))
		survey_all(uplink);
}

struct remote *uplink_controller(struct uplink *uplink)
{
	return uplink->controller && !timer_armed(&uplink->doubt) ? &uplink->controller->remote
								  : NULL;
}

void uplink_doubt(struct uplink *uplink, const struct remote *remote)
{
	if (!uplink->controller || &uplink->controller->remote != remote)
		return;
	uplink->controller = NULL;
	timer_arm(uplink->timers, &uplink->doubt, clock_monotonic_ns() + ROUND_NS);
}

void uplink_complain(const struct uplink *uplink)
{
	char silent[VOTERS_MAX * 16] = "";
	int length = 0;

	for (size_t i = 0; i < uplink->link_count; i++)
		if (!uplink->links[i].answered)
			length += sprintf(silent + length, "%s%d", length ? ", " : "",
					  uplink->links[i].remote.node_id);
	if (uplink->lists_differ)
		logger_warn("waiting for a controller; give every node the same "
			    "controller.quorum.voters");
	else if (length)
		logger_warn("waiting for a controller; these voters do not answer: %s", silent);
	else
		logger_warn("waiting for a controller; if most voters have lost their folders, see "
			    "'millrace cluster recover --help'");
}
