/*
 * An entry in the making. Each record also goes into a draft, so that a decision sees those made
 * before it. The draft is then dropped: an image that is published comes only from the log.
 */
#pragma once

#include "control/metadata/entry.h"

struct proposal {
	struct draft draft; /* its offset is the one that the entry will have */
	struct entry_writer writer;
};

struct proposal proposal_begin(const struct image *base);

/* The record must fit the draft. Whatever was found in the draft may be gone afterwards. */
void proposal_add(struct proposal *proposal, enum record_kind kind, const void *record);

/* The caller frees the entry, which is null if there are no records. */
struct slice proposal_finish(struct proposal *proposal);
