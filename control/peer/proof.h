/* How a node shows that it knows the cluster's secret without sending it. For any thread. */
#pragma once

#include "base/bytes.h"

struct proof {
	uint8_t bytes[32];
};

/*
 * HMAC-SHA256. The label keeps each use and direction apart, and the transcript holds a fresh
 * nonce of the verifier's, so that no proof can be played again.
 */
struct proof proof_make(struct slice secret, const char *label, struct slice transcript);

/* Takes the same time wherever they differ. */
bool proof_equal(const struct proof *proof, struct slice offered);
