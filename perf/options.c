#include "perf/options.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#define UNSET UINT64_MAX
#define LONGEST_DURATION_NS (NS_PER_S * 60 * 60 * 24 * 7)
#define LARGEST_REQUEST (100 * MIB) /* socket.request.max.bytes, by default */
#define LANES_MAX (UINT64_C(1) << 24)
#define LONGEST_TOPIC_NAME 249

const char *const read_back_names[] = {"all", "tail", "none", NULL};
static const char *const poll_names[] = {"busy", "adaptive", NULL};
static const char *const progress_names[] = {"text", "json", "none", NULL};

struct option_info {
	const char *name, *value_name;
	int (*parse)(const struct option_info *option, const char *text, void *field,
		     struct error *error);
	size_t offset;
	const char *help;
	uint64_t lowest, highest;
	const char *const *choices;
};

static int parse_text(const struct option_info *option UNUSED, const char *text, void *field,
		      struct error *error)
{
	*(const char **)field = text;
	return *text ? 0 : error_set(error, -EINVAL, "the value is empty");
}

static int parse_name(const struct option_info *option, const char *text, void *field,
		      struct error *error)
{
	if (strlen(text) > LONGEST_TOPIC_NAME)
		return error_set(error, -EINVAL, "a name has at most %d bytes", LONGEST_TOPIC_NAME);
	return parse_text(option, text, field, error);
}

static int parse_count(const struct option_info *option, const char *text, void *field,
		       struct error *error)
{
	return text_parse_integer(text, (int64_t)option->lowest, (int64_t)option->highest, field,
				  error);
}

static int parse_size(const struct option_info *option, const char *text, void *field,
		      struct error *error)
{
	return text_parse_size(text, option->lowest, option->highest, field, error);
}

static int parse_choice(const struct option_info *option, const char *text, void *field,
			struct error *error)
{
	size_t count = 0;

	while (option->choices[count])
		count++;
	return text_parse_choice(text, option->choices, count, field, error);
}

static int parse_duration(const struct option_info *option, const char *text, void *field,
			  struct error *error)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units) && unit != text; i++) {
		double ns = number * units[i].ns;

		if (!strcasecmp(unit, units[i].name) && ns >= (double)option->lowest &&
		    ns <= (double)option->highest) {
			*(uint64_t *)field = (uint64_t)ns;
			return 0;
		}
	}
	return error_set(error, -EINVAL,
			 "'%s' is not a time from %g s to %g h, such as 500ms, 10s or 2m", text,
			 (double)option->lowest / 1e9, (double)option->highest / 3600e9);
}

static int parse_config(const struct option_info *option UNUSED, const char *text, void *field,
			struct error *error)
{
	struct options *options = CONTAINER_OF(field, struct options, topic_configs);

	if (*text == '=' || !strchr(text, '='))
		return error_set(error, -EINVAL, "'%s' is not KEY=VALUE", text);
	/* One place is kept for the workload's own. */
	if (options->topic_config_count == ADMIN_MAX_CONFIGS - 1)
		return error_set(error, -EINVAL, "there may be at most %d", ADMIN_MAX_CONFIGS - 1);
	options->topic_configs[options->topic_config_count++] = text;
	return 0;
}

/* The message does not quote it, since it may be a password. */
static int parse_property(const struct option_info *option UNUSED, const char *text, void *field,
			  struct error *error)
{
	struct security_source *source = field;

	if (*text == '=' || !strchr(text, '='))
		return error_set(error, -EINVAL, "it is not KEY=VALUE");
	if (source->property_count == SECURITY_MAX_PROPERTIES)
		return error_set(error, -EINVAL, "there may be at most %d",
				 SECURITY_MAX_PROPERTIES);
	source->properties[source->property_count++] = text;
	return 0;
}

#define AT(field) offsetof(struct options, field)

static const struct option_info table[] = {
	{"bootstrap", "HOST:PORT,...", parse_text, AT(bootstrap),
	 .help = "Where to find the cluster (localhost:9092)"},
	{"command-config", "FILE", parse_text, AT(security.path),
	 .help = "A Java client's properties, for TLS and SASL"},
	{"command-property", "K=V", parse_property, AT(security),
	 .help = "One such property; may be repeated"},
	{"nic", "FILE", parse_text, AT(nic_path),
	 .help = "Use this NIC file's DPDK ports, not kernel sockets"},
	{"warm-up", "TIME", parse_duration, AT(warm_up_ns), "Load before measuring (2s)", 0,
	 .highest = LONGEST_DURATION_NS},
	{"duration", "TIME", parse_duration, AT(duration_ns), "How long to measure (10s)",
	 NS_PER_MS, .highest = LONGEST_DURATION_NS},
	{"bytes", "SIZE", parse_size, AT(bytes), "Stop after this much of values, such as 4G", 1,
	 .highest = UINT64_C(1) << 56},
	{"connections", "N", parse_count, AT(workload.connections),
	 "Producers, each with its own connection and id", 1, .highest = 50000},
	{"in-flight", "N", parse_count, AT(workload.in_flight),
	 "Requests in flight on a connection (5)", 1, .highest = WORKLOAD_MAX_IN_FLIGHT},
	{"partitions", "N", parse_count, AT(workload.partitions), "Partitions of the topic", 1,
	 .highest = 1000000},
	{"batches", "N", parse_count, AT(workload.batches),
	 "Batches in a request, each for another partition", 1, .highest = 10000},
	{"records", "N", parse_count, AT(workload.records), "Records in a batch", 1,
	 .highest = 100000},
	{"record-size", "SIZE", parse_size, AT(workload.record_size), "Bytes in a record's value",
	 PAYLOAD_STAMP_SIZE, .highest = PAYLOAD_LARGEST_BATCH},
	{"rate", "N", parse_count, AT(workload.rate),
	 "Requests a second in an open loop; 0 for a closed loop", 0, .highest = 20000000},
	{"consumers", "N", parse_count, AT(workload.consumers),
	 "Consumers that each follow every partition", 0, .highest = 1000},
	{"backlog", "SIZE", parse_size, AT(workload.backlog_bytes),
	 "Fill another topic first, and read it during the load", 0, .highest = UINT64_C(1) << 56},
	{"backlog-topic", "NAME", parse_name, AT(backlog_topic),
	 .help = "Read this topic as the backlog, and fill none"},
	{"topic", "NAME", parse_name, AT(topic),
	 .help = "Use and keep this topic, not a temporary one"},
	{"client-id", "NAME", parse_name, AT(client_id),
	 .help = "The client id, which quotas go by (millrace-perf)"},
	{"replicas", "N", parse_count, AT(workload.replicas),
	 "Replicas of a new topic (the broker's default)", 1, .highest = INT16_MAX},
	{"topic-config", "KEY=VALUE", parse_config, AT(topic_configs),
	 .help = "A setting of a new topic; may be repeated"},
	{"read-back", "all|tail|none", parse_choice, AT(read_back),
	 "How much to read back and compare (all)", .choices = read_back_names},
	{"poll", "busy|adaptive", parse_choice, AT(poll), "Spin, or sleep when idle (busy)",
	 .choices = poll_names},
	{"timeout", "TIME", parse_duration, AT(timeout_ns),
	 "Give up after this long with no progress (30s)", NS_PER_S, .highest = NS_PER_S * 3600},
	{"progress", "text|json|none", parse_choice, AT(progress),
	 "A line a second on standard error (text)", .choices = progress_names},
	{"json", "FILE", parse_text, AT(json_path),
	 .help = "Also write the results as JSON; '-' prints only that"},
};

void options_print_help(FILE *to)
{
	fputs("Usage: millrace-perf WORKLOAD [OPTIONS]\n\n"
	      "Loads a Kafka-compatible cluster from one core, measures it, and checks that\n"
	      "what was acknowledged can be read back.\n\nWorkloads:\n",
	      to);
	for (size_t i = 0; i < workload_count; i++)
		fprintf(to, "  %-15s %s\n", workloads[i].name, workloads[i].summary);
	fputs("\nOptions:\n", to);
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		fprintf(to, "  --%s %-*s %s\n", table[i].name, 24 - (int)strlen(table[i].name),
			table[i].value_name, table[i].help);
	fputs("\nExample:\n  millrace-perf small --bootstrap 192.0.2.5:9092 --duration 30s\n", to);
}

static int refuse_unknown(const char *what, const char *prefix, const struct text_nearest *nearest,
			  struct error *error)
{
	if (!nearest->name)
		return error_set(error, -EINVAL, "unknown %s '%s%s'", what, prefix, nearest->word);
	return error_set(error, -EINVAL, "unknown %s '%s%s' (did you mean '%s%s'?)", what, prefix,
			 nearest->word, prefix, nearest->name);
}

static const struct option_info *find_option(const char *argument, struct error *error)
{
	char name[64];
	struct text_nearest nearest = {.word = name};

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(argument + 2, "="), argument + 2);
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (!strcmp(name, table[i].name))
			return &table[i];
		text_nearest_offer(&nearest, table[i].name);
	}
	refuse_unknown("option", "--", &nearest, error);
	return NULL;
}

/* Returns how many arguments it took. */
static int take_option(struct options *options, char **arguments, struct error *error)
{
	const struct option_info *option = find_option(arguments[0], error);
	const char *equals = strchr(arguments[0], '=');
	const char *value = equals ? equals + 1 : arguments[1];

	if (!option)
		return -EINVAL;
	if (!value)
		return error_set(error, -EINVAL, "--%s needs a value: %s", option->name,
				 option->value_name);
	if (option->parse(option, value, (char *)options + option->offset, error) < 0)
		return error_wrap(error, -EINVAL, "--%s", option->name);
	return equals ? 1 : 2;
}

static int take_workload(struct options *options, const char *name, struct error *error)
{
	const struct workload *workload = workload_find(name);
	struct text_nearest nearest = {.word = name};

	if (*name == '-')
		return error_set(error, -EINVAL, "unknown option '%s'", name);
	if (options->workload.name)
		return error_set(error, -EINVAL, "'%s' is one argument too many", name);
	if (workload) {
		options->workload = *workload;
		return 1;
	}
	for (size_t i = 0; i < workload_count; i++)
		text_nearest_offer(&nearest, workloads[i].name);
	return refuse_unknown("workload", "", &nearest, error);
}

static int take_arguments(struct options *options, int argc, char **argv, struct error *error)
{
	for (int i = 1, taken; i < argc; i += taken) {
		options->help = !strcmp(argv[i], "--help") || !strcmp(argv[i], "-h");
		options->version = !strcmp(argv[i], "--version");
		if (options->help || options->version)
			return 0;
		taken = strncmp(argv[i], "--", 2) != 0 ? take_workload(options, argv[i], error)
						       : take_option(options, argv + i, error);
		if (taken < 0)
			return taken;
	}
	return options->workload.name ? 0 : error_set(error, -EINVAL, "name a workload");
}

/* Options may come before the workload's name, so they are applied to it in a second pass. */
static int reapply_options(struct options *options, int argc, char **argv, struct error *error)
{
	options->topic_config_count = options->security.property_count = 0;
	for (int i = 1, taken; i < argc; i += taken) {
		taken = strncmp(argv[i], "--", 2) != 0 ? 1 : take_option(options, argv + i, error);
		if (taken < 0)
			return taken;
	}
	return 0;
}

static void add_workload_config(struct options *options)
{
	const char *config = options->workload.topic_config;

	if (!config)
		return;
	for (size_t i = 0; i < options->topic_config_count; i++)
		if (!strncmp(options->topic_configs[i], config, strcspn(config, "=") + 1))
			return;
	options->topic_configs[options->topic_config_count++] = config;
}

static void fill_defaults(struct options *options)
{
	bool ends_itself =
		options->bytes || options->backlog_topic || options->workload.backlog_bytes;

	if (options->duration_ns == UNSET)
		options->duration_ns = ends_itself ? 0 : 10 * NS_PER_S;
	if (options->warm_up_ns == UNSET)
		options->warm_up_ns = options->bytes ? 0 : 2 * NS_PER_S;
	add_workload_config(options);
}

static int check_agreement(const struct options *options, struct error *error)
{
	const struct workload *load = &options->workload;

	if (load->batches > load->partitions)
		return error_set(error, -EINVAL,
				 "a request of %ju batches needs as many partitions; lower "
				 "--batches or raise --partitions",
				 (uintmax_t)load->batches);
	if (workload_request_records(load) * load->record_size > LARGEST_REQUEST)
		return error_set(error, -EINVAL,
				 "a request would be over 100 MiB; lower --batches, --records or "
				 "--record-size");
	if (load->connections * load->batches + load->consumers * load->partitions > LANES_MAX)
		return error_set(error, -EINVAL,
				 "the clients would track over %ju partitions between them; use "
				 "fewer --connections or --consumers",
				 (uintmax_t)LANES_MAX);
	if (options->bytes && options->warm_up_ns)
		return error_set(error, -EINVAL,
				 "--bytes is measured from the first byte; leave out --warm-up");
	if (options->topic && options->backlog_topic &&
	    !strcmp(options->topic, options->backlog_topic))
		return error_set(error, -EINVAL, "--topic and --backlog-topic must differ");
	return 0;
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	*options = (struct options){
		.bootstrap = "localhost:9092",
		.warm_up_ns = UNSET,
		.duration_ns = UNSET,
		.timeout_ns = 30 * NS_PER_S,
	};

	int result = take_arguments(options, argc, argv, error);
	if (result < 0 || options->help || options->version)
		return result;
	result = reapply_options(options, argc, argv, error);
	if (result < 0)
		return result;
	fill_defaults(options);
	return check_agreement(options, error);
}
