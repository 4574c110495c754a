/* Live progress on standard error: for a person, or as one JSON object a line for a program. */
#pragma once

#include "perf/results.h"
#include "perf/workload.h"

enum progress_style {
	PROGRESS_TEXT,
	PROGRESS_JSON,
	PROGRESS_NONE,
};

enum phase {
	PHASE_FILLING,
	PHASE_WARMING_UP,
	PHASE_MEASURING,
	PHASE_CHECKING,
};

void progress_phase(enum progress_style style, enum phase phase);
void progress_interval(enum progress_style style, enum phase phase, uint64_t passed_ns,
		       const struct workload *workload, const struct interval *interval);
