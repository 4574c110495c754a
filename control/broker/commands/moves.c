/* Planning takes long in a large cluster, so it runs on one of the loop's worker threads. */
#include <stdlib.h>
#include <uv.h>

#include "control/broker/commands/commands.h"
#include "control/controller/balance/plan.h"

#define CALL_MOVES 2000
#define LISTED_MOVES_MAX 1000

struct mover {
	struct command command;
	uv_work_t work;
	const struct image *image;
	int32_t drained; /* or NO_BROKER */
	int64_t rate;
	bool dry_run;

	struct plan plan;
	int result;
	struct error error;
	size_t begun;	  /* of the plan's moves */
	bool owes_cordon; /* which goes with the first moves, so a refused drain leaves none */
};

static json_t *describe_ids(struct broker_ids ids)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ids.count; i++)
		json_array_append_new(list, json_integer(ids.items[i]));
	return list;
}

static json_t *describe_brokers(const struct plan *plan)
{
	json_t *rows = json_array();

	for (const struct planned_broker *broker = plan->brokers;
	     broker < plan->brokers + plan->broker_count; broker++)
		json_array_append_new(rows,
				      json_pack("{s:i, s:[I, I], s:[I, I]}", "id", broker->id,
						"replicas", (json_int_t)broker->before.replicas,
						(json_int_t)broker->after.replicas, "leaders",
						(json_int_t)broker->before.leaders,
						(json_int_t)broker->after.leaders));
	return rows;
}

static json_t *describe_plan(const struct plan *plan)
{
	json_t *rows = json_array();
	json_int_t changes = 0;

	for (const struct planned_move *move = plan->moves; move < plan->moves + plan->move_count;
	     move++) {
		struct broker_ids from = partition_target(move->partition);

		if (!broker_ids_equal(from, move->to) && ++changes <= LISTED_MOVES_MAX)
			json_array_append_new(rows, json_pack("{s:s, s:i, s:o, s:o}", "topic",
							      (const char *)move->topic->name.data,
							      "partition", move->partition->index,
							      "from", describe_ids(from), "to",
							      describe_ids(move->to)));
	}
	return json_pack("{s:o, s:o, s:I, s:I}", "brokers", describe_brokers(plan), "moves", rows,
			 "partitions", changes, "copies", (json_int_t)plan->copy_count);
}

static void free_mover(struct mover *mover)
{
	plan_destroy(&mover->plan);
	image_release(mover->image);
	free(mover);
}

static size_t next_count(const struct mover *mover)
{
	return MIN(mover->plan.move_count - mover->begun, CALL_MOVES);
}

static broker_call_done on_begun;

static void begin_more(struct mover *mover)
{
	size_t count = next_count(mover);

	if ((!count && !mover->owes_cordon) || mover->dry_run) {
		admin_reply(mover->command.request, describe_plan(&mover->plan));
		free_mover(mover);
		return;
	}

	struct move_request request = {
		.rate = mover->rate,
		.moves = must_allocate(count + 1, sizeof(*request.moves)),
		.move_count = (int32_t)count,
		.cordons = &(struct move_request_cordon){mover->drained, true},
		.cordon_count = mover->owes_cordon,
	};

	for (size_t i = 0; i < count; i++) {
		const struct planned_move *move = &mover->plan.moves[mover->begun + i];

		request.moves[i] = (struct move_request_move){
			move->topic->id, move->partition->index,
			IDS_ARRAY(partition_target(move->partition)), IDS_ARRAY(move->to)};
	}
	calls_ask(&mover->command.node->calls, &move_api, &request, on_begun, mover);
	free(request.moves);
}

static void on_begun(void *context, const void *answer)
{
	struct mover *mover = context;
	const struct move_response *response = answer;
	enum command_turn turn =
		command_judge(&mover->command, response->error_code, response->error_message);

	if (turn == COMMAND_GOES_ON) {
		mover->begun += next_count(mover);
		mover->owes_cordon = false;
	}
	if (turn == COMMAND_REFUSED)
		free_mover(mover);
	else
		begin_more(mover);
}

static void make_plan(uv_work_t *work)
{
	struct mover *mover = CONTAINER_OF(work, struct mover, work);

	if (mover->drained == NO_BROKER)
		plan_rebalance(&mover->plan, mover->image);
	else
		mover->result =
			plan_drain(&mover->plan, mover->image, mover->drained, &mover->error);
}

static void on_planned(uv_work_t *work, int status UNUSED)
{
	struct mover *mover = CONTAINER_OF(work, struct mover, work);

	if (mover->result)
		admin_refuse(mover->command.request, "%s", mover->error.text);
	if (mover->result || !command_may_begin(&mover->command))
		free_mover(mover);
	else
		begin_more(mover);
}

void command_move(void *context, struct admin_request *request, const json_t *arguments)
{
	struct command command = {context, request, 0};

	if (!command_may_begin(&command))
		return;

	struct mover *mover = must_allocate(1, sizeof(*mover));

	*mover = (struct mover){
		.command = command,
		.image = image_retain(command.node->loader.published),
		.drained = broker_argument(arguments, "drain"),
		.rate = json_integer_value(json_object_get(arguments, "throttle")),
		.dry_run = json_is_true(json_object_get(arguments, "dry_run")),
	};
	mover->owes_cordon = mover->drained != NO_BROKER;
	ASSERT(uv_queue_work(command.node->loop, &mover->work, make_plan, on_planned) == 0);
}

static bool is_stalled(const struct image *image, const struct partition_image *partition)
{
	struct broker_ids target = partition_target(partition);

	for (size_t i = 0; i < target.count; i++)
		if (!broker_is_active(image, target.items[i]) ||
		    broker_ids_contain(partition->offline, target.items[i]))
			return true;
	return partition->leader == NO_BROKER;
}

static json_int_t count_stalled(const struct image *image, const struct topic_image *topic)
{
	json_int_t count = 0;

	image_for_each(struct partition_image, partition, &topic->partitions)
		count += partition_is_moving(partition) && is_stalled(image, partition);
	return count;
}

void command_moves(void *context, struct admin_request *request, const json_t *arguments)
{
	struct command command = {context, request, 0};
	const struct image *image = command.node->loader.published;
	int32_t id = broker_argument(arguments, "broker");
	json_int_t moving = 0, stalled = 0;

	if (!command_may_begin(&command))
		return;
	image_for_each_topic(topic, image) {
		moving += topic->moving_count;
		stalled += topic->moving_count ? count_stalled(image, topic) : 0;
	}
	admin_reply(request,
		    json_pack("{s:I, s:I, s:I}", "moving", moving, "stalled", stalled, "held",
			      id == NO_BROKER ? 0 : (json_int_t)count_replicas_on(image, id)));
}

static broker_call_done on_preferred;

static void ask_to_prefer(struct command *command)
{
	calls_ask(&command->node->calls, &move_api, &(struct move_request){.prefer = true},
		  on_preferred, command);
}

static void on_preferred(void *context, const void *answer)
{
	struct command *command = context;
	const struct move_response *response = answer;
	enum command_turn turn =
		command_judge(command, response->error_code, response->error_message);

	if (turn == COMMAND_REPEATS || response->more_to_prefer) {
		ask_to_prefer(command);
		return;
	}
	if (turn == COMMAND_GOES_ON)
		admin_reply(command->request, json_object());
	free(command);
}

void command_prefer(void *context, struct admin_request *request, const json_t *arguments UNUSED)
{
	struct command command = {context, request, 0};

	if (command_may_begin(&command))
		ask_to_prefer(memcpy(must_allocate(1, sizeof(command)), &command, sizeof(command)));
}

struct uncordoning {
	struct command command;
	struct move_request_cordon cordon;
};

static broker_call_done on_uncordoned;

static void ask_to_uncordon(struct uncordoning *uncordoning)
{
	calls_ask(&uncordoning->command.node->calls, &move_api,
		  &(struct move_request){.cordons = &uncordoning->cordon, .cordon_count = 1},
		  on_uncordoned, uncordoning);
}

static void on_uncordoned(void *context, const void *answer)
{
	struct uncordoning *uncordoning = context;
	const struct move_response *response = answer;
	enum command_turn turn =
		command_judge(&uncordoning->command, response->error_code, response->error_message);

	if (turn == COMMAND_REPEATS) {
		ask_to_uncordon(uncordoning);
		return;
	}
	if (turn == COMMAND_GOES_ON)
		admin_reply(uncordoning->command.request, json_object());
	free(uncordoning);
}

void command_uncordon(void *context, struct admin_request *request, const json_t *arguments)
{
	struct command command = {context, request, 0};
	int32_t id = broker_argument(arguments, "broker");

	if (!command_may_begin(&command))
		return;
	if (!image_broker(command.node->loader.published, id)) {
		admin_refuse(request, "there is no broker %d", id);
		return;
	}

	struct uncordoning *uncordoning = must_allocate(1, sizeof(*uncordoning));

	*uncordoning = (struct uncordoning){command, {id, false}};
	ask_to_uncordon(uncordoning);
}
