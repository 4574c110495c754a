#include <errno.h>
#include <stdlib.h>

#include "control/controller/balance/layout.h"

void plan_rebalance(struct plan *plan, const struct image *image)
{
	struct layout layout;

	layout_read(&layout, image);
	layout_spread_over_racks(&layout);
	layout_spread_replicas(&layout);
	layout_spread_leaders(&layout);
	layout_finish(&layout, plan);
}

static int empty_host(struct layout *layout, struct host *host, struct error *error)
{
	host->open = false;
	while (host->load.replicas) {
		struct place *place = host->places[host->cursor = host->load.replicas - 1];

		if (!layout_move_off(layout, place, host))
			return error_set(
				error, -ENOSPC,
				"%s-%d has a replica on every other active broker that is not "
				"cordoned; add or uncordon a broker, or give it fewer replicas",
				(const char *)place->topic->name.data, place->partition->index);
	}
	return 0;
}

int plan_drain(struct plan *plan, const struct image *image, int32_t broker_id, struct error *error)
{
	struct layout layout;

	layout_read(&layout, image);

	struct host *host = layout_host(&layout, broker_id);
	int result = host ? empty_host(&layout, host, error)
			  : error_set(error, -ENOENT, "there is no broker %d", broker_id);

	if (result == 0)
		layout_spread_leaders(&layout);
	layout_finish(&layout, plan);
	return result;
}

void plan_destroy(struct plan *plan)
{
	free(plan->moves);
	free(plan->brokers);
	free(plan->ids);
}
