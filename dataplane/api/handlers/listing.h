/* A response that lists what each of this broker's coordinators of one type holds. */
#pragma once

#include "dataplane/api/coordinator_call.h"

struct listing {
	void *response;
	int16_t *error_code; /* this and the count of its items are in the response */
	int32_t *count;
	int32_t capacity;
	/* Adds one coordinator's items. False at the request's limit. */
	bool (*extend)(struct request *request, struct listing *listing, const void *more);
};

/* A partition that has just moved away is another broker's to list. Any other gap is an error. */
static inline void listing_merge(struct request *request, void *part, const void *response,
				 int16_t error)
{
	struct listing *listing = part;

	if (*listing->error_code || error == KAFKA_NOT_COORDINATOR)
		return;
	if (response && listing->extend(request, listing, response))
		return;
	*listing->error_code = error ? error : KAFKA_COORDINATOR_NOT_AVAILABLE;
	*listing->count = 0;
}
