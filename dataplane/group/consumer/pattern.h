/*
 * Subscriptions by regular expression. Kafka's dialect is RE2's, and a pattern must match a whole
 * name. Here PCRE2's DFA matcher runs it, which never backtracks, and its steps are counted.
 */
#pragma once

#include "dataplane/coordinator/machine.h"

#define PATTERN_SIZE_MAX 8192

/* What one request may spend on patterns. A typical one takes a few steps for each topic. */
#define PATTERN_STEPS 4000000

/*
 * Appends the image's topics that match to `matches`, which has room for all of them, and takes
 * what that cost from `*steps`. Returns NULL, or else why it stopped short.
 */
const char *pattern_match(struct slice pattern, const struct image *image, int64_t *steps,
			  const struct topic_image **matches, size_t *count, struct arena *scratch);

/* Why a pattern cannot be subscribed to, or NULL. */
const char *pattern_fault(struct slice pattern, const struct image *image, struct arena *scratch);
