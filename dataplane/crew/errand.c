#include "dataplane/crew/errand.h"

#include <stdlib.h>

#include "base/check.h"

#define ASK_AGAIN_NS NS_PER_MS

static void came_back(struct message *message)
{
	struct round *round = CONTAINER_OF(message, struct errand, message)->round;

	if (--round->unfinished > 0)
		return;
	round->type->finished(round->crew, round->context);
	free(round);
}

static void ask(struct timer *timer)
{
	struct errand *errand = CONTAINER_OF(timer, struct errand, timer);
	const struct round_type *type = errand->round->type;
	struct shard *shard = &errand->worker->shard;

	if (type->is_done && !type->is_done(errand)) {
		shard_arm(shard, timer, MAX(ASK_AGAIN_NS, errand_age_ns(errand) / 32));
		return;
	}
	errand->worker->errands--;
	shard_send(shard, shard_control_index(shard), &errand->message, came_back);
}

static void arrived(struct message *message)
{
	struct errand *errand = CONTAINER_OF(message, struct errand, message);

	errand->worker->errands++;
	errand->started_ns = errand->worker->shard.clock.now_ns;
	if (errand->round->type->begin)
		errand->round->type->begin(errand);
	ask(&errand->timer);
}

void round_start(struct crew *crew, const struct round_type *type, void *context)
{
	struct round *round =
		must_allocate(1, sizeof(*round) + crew->count * sizeof(struct errand));

	*round = (struct round){type, crew, context, crew->count};
	for (unsigned i = 0; i < crew->count; i++) {
		round->errands[i] = (struct errand){
			.round = round,
			.post = &crew->posts[i],
			.worker = crew->posts[i].worker,
			.message.handle = arrived,
			.timer.fire = ask,
		};
		mailbox_send(crew->shared.control_mailbox, i, &round->errands[i].message);
	}
}
