/* The configs that one of Kafka's topics has once it is imported. */
#pragma once

#include "control/controller/proposal.h"
#include "storage/tools/kafka/metadata.h"

/*
 * Fails on a config that cannot be honoured. With a proposal, which has the topic already, it adds
 * the records. Without one it only checks, and warns of what it would leave out.
 */
int import_configs(struct tool *tool, const struct kafka_metadata *metadata,
		   const struct kafka_topic *topic, struct proposal *proposal) MUST_USE;
