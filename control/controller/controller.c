#include "control/controller/controller.h"

#include <stdlib.h>

/* An entry takes no more calls beyond either, which keeps a turn of the loop short. */
#define ENTRY_BYTES MIB
#define ENTRY_CALLS 256

void controller_init(struct controller *controller, struct quorum *quorum, int32_t node_id)
{
	*controller = (struct controller){.quorum = quorum, .node_id = node_id};
	list_init(&controller->queued);
	list_init(&controller->proposed);
}

void controller_destroy(struct controller *controller)
{
	ASSERT(list_empty(&controller->queued) && list_empty(&controller->proposed));
	sessions_clear(&controller->sessions);
}

void controller_submit(struct controller *controller, struct controller_call *call)
{
	call->decided = false;
	call->response = (struct control_response){0};
	list_append(&controller->queued, &call->link);
}

void controller_withdraw(struct controller_call *call)
{
	link_remove(&call->link);
	free((void *)call->response.bytes.data);
	call->response = (struct control_response){0};
}

/* With `applied` false, leadership was lost while the entry was on its way. */
static bool answer_proposed(struct controller *controller, bool applied, int64_t offset)
{
	bool any = !list_empty(&controller->proposed);

	for (struct link *link; (link = list_pop(&controller->proposed));) {
		struct controller_call *call = CONTAINER_OF(link, struct controller_call, link);

		if (!applied)
			controller_withdraw(call);
		call->decided = applied;
		call->offset = offset;
		call->done(call);
	}
	return any;
}

static void take_office(struct controller *controller, struct proposal *proposal, int64_t term)
{
	controller->term = term;
	sessions_clear(&controller->sessions);
	if (uuid_is_zero(proposal->draft.image->cluster_id)) {
		proposal_add(proposal, RECORD_FEATURE,
			     &(struct feature_record){SLICE(METADATA_FEATURE), METADATA_LEVEL});
		proposal_add(proposal, RECORD_CLUSTER, &(struct cluster_record){uuid_random()});
	}
	/* Not the term, which a lone voter keeps from one start to the next. */
	proposal_add(proposal, RECORD_CONTROLLER,
		     &(struct controller_record){controller->node_id,
						 proposal->draft.image->controller_epoch + 1});
}

static void decide_queued(struct controller *controller, struct proposal *proposal)
{
	size_t answered_bytes = 0;

	for (unsigned count = 0;
	     count < ENTRY_CALLS && proposal->writer.size + answered_bytes < ENTRY_BYTES; count++) {
		struct link *link = list_pop(&controller->queued);

		if (!link)
			return;

		struct controller_call *call = CONTAINER_OF(link, struct controller_call, link);

		call->response = exchange_decide(&call->request, proposal, &controller->sessions);
		answered_bytes += call->response.bytes.size;
		list_append(&controller->proposed, link);
	}
}

bool controller_advance(struct controller *controller, struct quorum_state state,
			const struct image *image)
{
	if (state.proposing)
		return false;

	bool in_office = state.leading_term && state.leading_term == controller->term;

	if (answer_proposed(controller, in_office, image->offset))
		return true;
	if (!state.leading_term || (in_office && list_empty(&controller->queued)))
		return false;

	struct proposal proposal = proposal_begin(image);

	if (!in_office)
		take_office(controller, &proposal, state.leading_term);
	decide_queued(controller, &proposal);

	struct slice entry = proposal_finish(&proposal);

	if (entry.data)
		quorum_propose(controller->quorum, entry);
	free((void *)entry.data);
	return true;
}
