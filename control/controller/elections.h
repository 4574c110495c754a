/* Who leads each partition as brokers come and go. Only a member of the in-sync set is elected. */
#pragma once

#include "control/controller/proposal.h"

/* The broker stops leading, and leaves every in-sync set of which it is not the last member. */
void elections_fence(struct proposal *proposal, int32_t broker_id);

/* The broker leads wherever it is in sync and nobody else does. */
void elections_unfence(struct proposal *proposal, int32_t broker_id);

bool broker_is_active(const struct image *image, int32_t broker_id);
