/*
 * The sections of the status that come from the shards. Each shard only copies figures of a fixed
 * size into a report, and the control thread makes JSON of the reports.
 */
#pragma once

#include "control/admin/admin.h"
#include "dataplane/crew/errand.h"

struct section {
	const char *name;
	size_t report_size;
	/* On each shard, with a zeroed report. `is_taken` is asked until it is; NULL means yes. */
	void (*take)(struct errand *errand, void *report);
	bool (*is_taken)(struct errand *errand, void *report);
	/* On the control thread, with an array of the reports. */
	json_t *(*describe)(struct crew *crew, void *reports);
};

extern const struct section shards_section, ports_section, requests_section, storage_section,
	groups_section, serving_section;

#define COUNTERS_MAX 128

struct counter_copy {
	const struct counter_table *table;
	uint64_t values[COUNTERS_MAX];
};

void counters_copy(struct counter_copy *copy, const struct counter_table *table,
		   const void *values);

/* Adds to whatever `counters` already has for the table's group. */
void counters_describe(json_t *counters, const struct counter_table *table, const uint64_t *values);

json_t *histogram_describe(const struct histogram *histogram);
