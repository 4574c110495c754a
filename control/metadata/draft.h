/*
 * The next image, while it is being made. A draft can be read like any image, but what is found in
 * it lasts only until its next change. Everything passed in is copied.
 *
 * These functions trust their arguments. Records are checked before they get here.
 */
#pragma once

#include "control/metadata/image.h"

struct draft {
	struct image *image;
	bool defaults_changed; /* so that every topic's config is stale until draft_finish */
};

struct draft draft_begin(const struct image *base);
const struct image *draft_finish(struct draft *draft);
void draft_abandon(struct draft *draft);

/* Brings every topic's config up to date now, as finishing would. */
void draft_resolve_configs(struct draft *draft);

/* Level 0 removes the feature. */
void draft_set_feature(struct draft *draft, struct slice name, int16_t level);
void draft_put_broker(struct draft *draft, const struct broker_image *broker);

/* A null value removes the config. */
void draft_set_broker_config(struct draft *draft, int32_t broker_id, struct slice name,
			     struct slice value);
void draft_set_topic_config(struct draft *draft, const struct topic_image *topic, struct slice name,
			    struct slice value);

void draft_add_topic(struct draft *draft, struct uuid id, struct slice name);

/* Replaces a partition, or adds the next one. */
void draft_put_partition(struct draft *draft, const struct topic_image *topic,
			 const struct partition_image *partition);

/* Removes the topic if there is one, and remembers its id. */
void draft_delete_topic(struct draft *draft, struct uuid id, int64_t offset);
void draft_forget_deletions(struct draft *draft, int64_t through_offset);
