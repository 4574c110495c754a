/* The records of a Kafka metadata log, as `log import` reads them: each a size byte and a value. */
#include <stdlib.h>

#include "base/check.h"
#include "storage/tools/kafka/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct kafka_metadata metadata = {0};

	for (size_t at = 0; at < size && bytes[at] < size - at; at += 1 + bytes[at])
		if (!kafka_record_apply(&metadata, (struct slice){bytes + at + 1, bytes[at]}))
			break;

	const struct kafka_topic **topics = kafka_topics_sorted(&metadata);
	for (size_t i = 0; i < metadata.ids.count; i++)
		ASSERT(kafka_topic_by_name(&metadata, slice_of(topics[i]->name)) == topics[i]);
	free(topics);
	kafka_metadata_free(&metadata);
	return 0;
}
