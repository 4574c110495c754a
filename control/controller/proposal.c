#include "control/controller/proposal.h"

struct proposal proposal_begin(const struct image *base)
{
	struct proposal proposal = {.draft = draft_begin(base)};

	proposal.draft.image->offset++;
	return proposal;
}

void proposal_add(struct proposal *proposal, enum record_kind kind, const void *record)
{
	entry_add(&proposal->writer, kind, record);
	ASSERT(record_apply(&proposal->draft, kind, record) == NULL);
}

struct slice proposal_finish(struct proposal *proposal)
{
	int64_t offset = proposal->draft.image->offset;

	draft_abandon(&proposal->draft);
	return proposal->writer.record_count ? entry_finish(&proposal->writer, offset)
					     : (struct slice){0};
}
