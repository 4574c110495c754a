/* `millrace cluster rebalance` and `drain`. The node plans; this shows the plan and waits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/cluster.h"
#include "base/check.h"
#include "base/clock.h"
#include "base/text.h"

#define POLL_US 200000
#define REPORT_NS (2 * NS_PER_S)

#define MOVES_GO_ON                                                                             \
	"The moves go on if it is interrupted, and running it again waits for them, under the " \
	"new throttle or none."

struct move_options {
	const struct settings *settings;
	int32_t broker_id; /* the one to drain, or -1 */
	uint64_t throttle; /* 0 for none */
	bool dry_run, no_wait;
};

static long long number(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

static void print_ids(const json_t *ids)
{
	for (size_t i = 0; i < json_array_size(ids); i++)
		printf(i ? ",%lld" : "%lld", json_integer_value(json_array_get(ids, i)));
}

static void print_moves(const json_t *plan)
{
	const json_t *moves = json_object_get(plan, "moves");
	long long unlisted = number(plan, "partitions") - (long long)json_array_size(moves);

	for (size_t i = 0; i < json_array_size(moves); i++) {
		const json_t *move = json_array_get(moves, i);

		printf("%s-%lld: ", json_string_value(json_object_get(move, "topic")),
		       number(move, "partition"));
		print_ids(json_object_get(move, "from"));
		fputs(" -> ", stdout);
		print_ids(json_object_get(move, "to"));
		putchar('\n');
	}
	if (unlisted)
		printf("and %lld more\n", unlisted);
	if (json_array_size(moves))
		putchar('\n');
}

static void print_change(const json_t *pair)
{
	printf("  %6lld -> %-6lld", json_integer_value(json_array_get(pair, 0)),
	       json_integer_value(json_array_get(pair, 1)));
}

static void print_summary(const json_t *plan)
{
	const json_t *brokers = json_object_get(plan, "brokers");

	puts("broker      replicas          leaders");
	for (size_t i = 0; i < json_array_size(brokers); i++) {
		const json_t *broker = json_array_get(brokers, i);

		printf("%6lld", number(broker, "id"));
		print_change(json_object_get(broker, "replicas"));
		print_change(json_object_get(broker, "leaders"));
		putchar('\n');
	}
	printf("\nPartitions to change: %lld. Replicas to copy: %lld.\n",
	       number(plan, "partitions"), number(plan, "copies"));
}

static int begin_moves(const struct move_options *options, struct error *error)
{
	json_t *plan;
	int result =
		cluster_ask(options->settings, "move",
			    json_pack("{s:i, s:I, s:b}", "drain", options->broker_id, "throttle",
				      (json_int_t)options->throttle, "dry_run", options->dry_run),
			    &plan, error);

	if (result)
		return result;
	if (options->dry_run)
		print_moves(plan);
	print_summary(plan);
	json_decref(plan);
	fflush(stdout);
	return 0;
}

struct progress {
	long long moving, stalled, held;
};

static int ask_progress(const struct move_options *options, int32_t broker_id,
			struct progress *progress, struct error *error)
{
	json_t *answer;
	int result = cluster_ask(options->settings, "moves",
				 json_pack("{s:i}", "broker", broker_id), &answer, error);

	if (result)
		return error_wrap(error, result, "the moves go on, but cannot be watched");
	*progress = (struct progress){number(answer, "moving"), number(answer, "stalled"),
				      number(answer, "held")};
	json_decref(answer);
	return 0;
}

static void print_progress(const struct progress *progress)
{
	printf("Partitions still moving: %lld.", progress->moving);
	if (progress->stalled)
		printf(" Of those, %lld lack a leader or a broker.", progress->stalled);
	putchar('\n');
	fflush(stdout);
}

static int await_moves(const struct move_options *options, struct error *error)
{
	struct progress progress, shown = {0};
	uint64_t report_ns = 0;
	int result;

	while ((result = ask_progress(options, -1, &progress, error)) == 0 && progress.moving) {
		if (clock_monotonic_ns() >= report_ns &&
		    (progress.moving != shown.moving || progress.stalled != shown.stalled)) {
			print_progress(&progress);
			shown = progress;
			report_ns = clock_monotonic_ns() + REPORT_NS;
		}
		usleep(POLL_US);
	}
	return result;
}

/* A drain goes round again for what was placed on the broker between its plan and its cordon. */
static int move(const struct move_options *options, struct error *error)
{
	struct progress progress;

	do {
		int result = begin_moves(options, error);

		if (result || options->dry_run || options->no_wait)
			return result;
		if (await_moves(options, error) ||
		    ask_progress(options, options->broker_id, &progress, error))
			return -1;
	} while (progress.held);
	if (cluster_ask(options->settings, "prefer", NULL, NULL, error))
		return -1;
	if (options->broker_id < 0)
		puts("Done.");
	else
		printf("Broker %d holds nothing, and is cordoned. To retire it, stop it and run "
		       "'millrace cluster remove %d'. To use it again, run 'millrace cluster "
		       "uncordon %d'.\n",
		       options->broker_id, options->broker_id, options->broker_id);
	return 0;
}

static int read_throttle(const char *text, uint64_t *rate, struct error *error)
{
	char *size = must_copy_text(text);
	size_t length = strlen(size);

	if (length > 2 && strcasecmp(size + length - 2, "/s") == 0)
		size[length - 2] = '\0';

	int result = text_parse_size(size, 1, INT64_MAX, rate, error);

	free(size);
	return result;
}

static int run(struct invocation *call)
{
	const char *rate = invocation_text(call, "throttle");
	struct move_options options = {
		.settings = &call->settings,
		.broker_id = -1,
		.dry_run = invocation_has(call, "dry-run"),
		.no_wait = invocation_has(call, "no-wait"),
	};

	if (call->operand_count && cluster_read_broker(call, &options.broker_id))
		return EXIT_USAGE;
	if (rate && read_throttle(rate, &options.throttle, &call->error))
		return invocation_misused(call, "--throttle: %.200s", call->error.text);
	return invocation_status(call, move(&options, &call->error));
}

static const struct command_option option_table[] = {
	{"dry-run", .help = "Show the moves, and make none"},
	{"throttle", "RATE",
	 .help = "The most that a broker sends or receives for the moves in a second, such as 50M. "
		 "It ends with them"},
	{"no-wait", .help = "Return once the moves have begun"},
	{0},
};

const struct command command_cluster_rebalance = {
	.name = "rebalance",
	.summary = "Spread replicas and leaders over the brokers",
	.description = "It evens out their numbers on the active brokers, with few copies, and "
		       "spreads each partition over as many racks as can be. Clients are served "
		       "throughout. " MOVES_GO_ON,
	.example = "millrace cluster rebalance " EXAMPLE_SETTINGS " --throttle 50M",
	.options = option_table,
	.settings = COMMAND_LOADED_SETTINGS,
	.run = run,
};

const struct command command_cluster_drain = {
	.name = "drain",
	.summary = "Move every replica off a broker",
	.description = "The broker may be running or dead. Its replicas go to the emptiest of the "
		       "others that racks allow. It is cordoned: nothing more is placed on "
		       "it until 'uncordon' or 'remove'. " MOVES_GO_ON,
	.example = "millrace cluster drain 4 " EXAMPLE_SETTINGS,
	.operands = "ID",
	.options = option_table,
	.settings = COMMAND_LOADED_SETTINGS,
	.run = run,
};
