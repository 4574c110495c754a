/* The records of Kafka's metadata log that bear on topics. */
#pragma once

#include "storage/tools/kafka/metadata.h"

/* Passes over the kinds that do not matter here. False if it cannot be understood. */
bool kafka_record_apply(struct kafka_metadata *metadata, struct slice value) MUST_USE;
