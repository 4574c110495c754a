#include "dataplane/crew/status/survey.h"

#include <stdlib.h>

#include "base/check.h"

/* After this long with no survey back, more would only pile up behind the shard that hangs. */
#define STUCK_NS (3 * NS_PER_S)

struct survey {
	const struct section *section;
	struct admin_request *request;
	_Alignas(16) char reports[];
};

static const struct section *const sections[] = {&serving_section, &shards_section,
						 &ports_section,   &requests_section,
						 &storage_section, &groups_section};

void counters_copy(struct counter_copy *copy, const struct counter_table *table, const void *values)
{
	ASSERT(table->count <= COUNTERS_MAX);
	copy->table = table;
	memcpy(copy->values, values, table->count * sizeof(uint64_t));
}

void counters_describe(json_t *counters, const struct counter_table *table, const uint64_t *values)
{
	json_t *group = json_object_get(counters, table->group);

	if (!group) {
		group = json_object();
		json_object_set_new(counters, table->group, group);
	}
	for (size_t i = 0; i < table->count; i++)
		admin_add_count(group, table->entries[i].name, values[i]);
}

json_t *histogram_describe(const struct histogram *histogram)
{
	json_t *buckets = json_array();

	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		json_array_append_new(buckets, json_integer((json_int_t)histogram->buckets[i]));
	return json_pack("{sI sI so}", "count", (json_int_t)histogram_count(histogram), "sum_us",
			 (json_int_t)histogram->sum_us, "buckets", buckets);
}

static void *report_of(const struct errand *errand)
{
	struct survey *survey = errand->round->context;

	return survey->reports + errand->post->index * survey->section->report_size;
}

static void take(struct errand *errand)
{
	const struct survey *survey = errand->round->context;

	if (survey->section->take)
		survey->section->take(errand, report_of(errand));
}

static bool is_taken(struct errand *errand)
{
	const struct survey *survey = errand->round->context;

	return !survey->section->is_taken || survey->section->is_taken(errand, report_of(errand));
}

static void surveyed(struct crew *crew, void *context)
{
	struct survey *survey = context;

	crew->surveys--;
	crew->surveyed_ns = clock_monotonic_ns();
	admin_reply(survey->request, survey->section->describe(crew, survey->reports));
	free(survey);
}

static const struct section *section_named(const char *name)
{
	const struct section *const *section = sections;

	while (strcmp((*section)->name, name) != 0)
		section++;
	return *section;
}

static void start_survey(void *context, struct admin_request *request,
			 const json_t *arguments UNUSED)
{
	static const struct round_type surveying = {take, is_taken, surveyed};
	const struct section *section = section_named(admin_section_name(request));
	uint64_t now_ns = clock_monotonic_ns();
	struct crew *crew = context;

	if (crew->surveys == 0)
		crew->surveyed_ns = now_ns;
	if (crew->closing || now_ns - crew->surveyed_ns > STUCK_NS) {
		admin_refuse(request, crew->closing ? "the broker is stopping" : "no answer");
		return;
	}

	struct survey *survey =
		must_allocate(1, sizeof(*survey) + crew->count * section->report_size);

	survey->section = section;
	survey->request = request;
	crew->surveys++;
	round_start(crew, &surveying, survey);
}

/* That it is answered at all shows that every shard is turning. */
static json_t *describe_serving(struct crew *crew, void *reports UNUSED)
{
	return json_pack("{sb}", "listening", crew->listening);
}

const struct section serving_section = {"serving", .describe = describe_serving};

void crew_add_status(struct crew *crew)
{
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		admin_add_status_section(control_admin(crew->options.control), sections[i]->name,
					 start_survey, crew);
}
