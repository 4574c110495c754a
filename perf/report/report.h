/* A measured run's results, for a person and as JSON. docs/performance.md lists the JSON's keys. */
#pragma once

#include "perf/options.h"
#include "perf/results.h"

void report_text(FILE *to, const struct options *options, const struct results *results);

/* To the options' JSON path. */
int report_json(const struct options *options, const struct results *results,
		struct error *error) MUST_USE;

/* So that a bad path is found before a long run. It leaves the file as it was. */
int report_json_writable(const char *path, struct error *error) MUST_USE;
