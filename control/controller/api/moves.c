/* Begins the moves that `millrace cluster` has planned, and cordons brokers for it. */
#include "control/controller/api/exchange.h"
#include "control/controller/broker_messages.h"
#include "control/controller/elections.h"
#include "control/controller/internal_topics.h"
#include "control/controller/reassignment.h"

static size_t outline(struct exchange *exchange, struct verdict verdict)
{
	const struct move_request *request = exchange->request;

	SET_VERDICT((struct move_response *)exchange->response, verdict);
	return (size_t)request->move_count + (size_t)request->cordon_count;
}

static void set_cordon(struct exchange *exchange, const struct move_request_cordon *cordon)
{
	const struct broker_image *broker = image_broker(exchange->image, cordon->broker_id);

	if (!broker || broker->cordoned == cordon->cordoned)
		return;
	proposal_add(exchange->proposal, RECORD_CORDON,
		     &(struct cordon_record){cordon->broker_id, cordon->cordoned});
	if (broker_is_active(exchange->image, cordon->broker_id))
		internal_topics_grow(exchange->proposal, cordon->broker_id);
}

static bool takes_replicas(const struct image *image, int32_t id)
{
	return image_broker(image, id) && !broker_is_cordoned(image, id);
}

/* A replica that stays may be on a broker that has been unregistered. */
static bool is_valid(const struct image *image, struct broker_ids from, struct broker_ids to)
{
	if (to.count != from.count)
		return false;
	for (size_t i = 0; i < to.count; i++)
		if (broker_ids_contain((struct broker_ids){to.items, i}, to.items[i]) ||
		    (!broker_ids_contain(from, to.items[i]) && !takes_replicas(image, to.items[i])))
			return false;
	return true;
}

static void begin(struct exchange *exchange, const struct move_request_move *move, int64_t rate)
{
	const struct topic_image *topic = image_topic_by_id(exchange->image, move->topic_id);
	const struct partition_image *partition =
		topic ? topic_partition(topic, move->index) : NULL;
	struct broker_ids from = {move->from, (size_t)move->from_count},
			  to = {move->to, (size_t)move->to_count};

	if (!partition || !broker_ids_equal(partition_target(partition), from) ||
	    !is_valid(exchange->image, from, to))
		return;

	struct partition_edit edit = partition_edit_begin(exchange->proposal, topic, partition);

	reassignment_begin(&edit, to, rate);
	partition_edit_commit(&edit);
}

static void serve(struct exchange *exchange)
{
	const struct move_request *request = exchange->request;
	struct move_response *response = exchange->response;

	for (int32_t i = 0; i < request->cordon_count; i++)
		set_cordon(exchange, &request->cordons[i]);
	for (int32_t i = 0; i < request->move_count; i++)
		begin(exchange, &request->moves[i], MAX(request->rate, 0));
	if (!request->prefer)
		return;
	elections_prefer(exchange->proposal);
	response->more_to_prefer = proposal_is_full(exchange->proposal);
}

const struct control_api move_api = {
	.key = API_MOVE,
	.request = &move_request_type,
	.response = &move_response_type,
	.outline = outline,
	.serve = serve,
};
