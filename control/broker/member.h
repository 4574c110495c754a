/*
 * This broker's membership of the cluster. It registers, which gives it an epoch, and is unfenced
 * when a heartbeat shows that it has applied its own registration.
 */
#pragma once

#include "control/broker/calls.h"

struct member {
	struct calls *calls;
	const struct control_options *options;
	struct uuid incarnation;
	int64_t epoch; /* 0 until it is registered */
	int64_t purged_offset;
	int64_t sent_purged_offset, reported_purged_offset;
	bool asking;
	struct timer pause; /* armed between one try and the next */
	bool failed;
	struct error failure;
};

void member_init(struct member *member, struct calls *calls, const struct control_options *options);

/* Sends whatever is due. Returns whether it did anything. */
bool member_advance(struct member *member, const struct image *image);

/* Whether the image shows this run of the broker registered and unfenced. */
bool member_is_active(const struct member *member, const struct image *image);

void member_allocate_producer_ids(struct member *member, struct producer_id_call *call);
