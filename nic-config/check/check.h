/* Finds what would make a NIC file fail or be slow on a host. It changes nothing. */
#pragma once

#include <stdio.h>

#include "nic-config/host/host.h"
#include "nic-config/nic_file.h"

enum finding_kind {
	FINDING_WARNING,    /* it would run, but slowly or unsafely */
	FINDING_UNPREPARED, /* `prepare` mends it */
	FINDING_UNMET,	    /* `serve` would fail, but `prepare` can go ahead */
	FINDING_IN_USE,	    /* `prepare` refuses unless forced */
	FINDING_UNFIT,	    /* `prepare` refuses */
};

struct finding {
	enum finding_kind kind;
	unsigned line;	      /* 0 if no line of the file concerns it */
	struct error message; /* the cause, a semicolon and the mend */
};

/* Starts zeroed. In the order of their lines. */
struct findings {
	struct finding *items;
	size_t count;
};

/* Fails only if it cannot look. Free the findings either way. */
int nic_check(struct host *host, const struct nic_file *file, struct findings *findings,
	      struct error *error) MUST_USE;

size_t findings_count(const struct findings *findings, enum finding_kind kind);
void findings_free(struct findings *findings);

/* "PATH:LINE: error: MESSAGE", as a compiler would. */
void finding_print(const struct finding *finding, const struct nic_file *file, FILE *to);
