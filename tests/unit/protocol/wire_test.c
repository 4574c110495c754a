/* Exact bytes, and the edges of the reader, the writer and the headers. */
#include "protocol/errors.h"
#include "protocol/header.h"
#include "protocol/messages/api_versions.h"
#include "protocol/messages/fetch.h"
#include "protocol/messages/metadata.h"
#include "protocol/messages/offset_commit.h"
#include "tests/unit/protocol/support.h"

static _Alignas(8) uint8_t arena_space[4 * KIB];
static uint8_t output[64 * KIB];
static struct arena arena;

static struct reader reading(struct slice bytes)
{
	arena_init(&arena, NULL, 0, arena_space, sizeof(arena_space));
	return reader_of(bytes, &arena);
}

static struct slice encoded(const struct message_type *type, const void *message, int16_t version)
{
	struct writer writer = writer_of(output, type->size(message, version));

	type->encode(message, &writer, version);
	assert_ptr_equal(writer.next, writer.end);
	return writer_bytes(&writer);
}

static void test_varints_at_every_width(void **state UNUSED)
{
	for (unsigned bit = 0; bit < 64; bit++) {
		uint64_t power = UINT64_C(1) << bit;
		uint64_t values[] = {power - 1, power, -power, ~power};

		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			int64_t value = (int64_t)values[i], loaded;
			uint8_t *end = store_varint(output, value);

			assert_int_equal(end - output, varint_size(value));
			assert_ptr_equal(load_varlong(output, end, &loaded), end);
			assert_int_equal(loaded, value);
			assert_null(load_varlong(output, end - 1, &loaded));
		}
	}
	assert_slice(((struct slice){output, (size_t)(store_varint(output, -65) - output)}),
		     SLICE("\x81\x01"));
}

static void test_a_failure_sticks(void **state UNUSED)
{
	struct reader reader = reading(SLICE("\x80\x80\x80\x80\x80\x01\x07\x07"));

	assert_int_equal(read_uvarint(&reader), 0);
	assert_int_equal(read_int8(&reader), 0);
	assert_int_equal(read_string(&reader, false, false).size, 0);
	assert_int_equal(reader.status, READER_MALFORMED);
}

static void test_a_declared_count_reserves_nothing(void **state UNUSED)
{
	struct metadata_request request;
	struct reader reader = reading(SLICE("\x7f\xff\xff\xff\0\0\0\0"));

	assert_false(metadata_request_decode(&request, &reader, 1));
	assert_int_equal(reader.status, READER_MALFORMED);

	/* Each name takes two bytes at least. */
	reader = reading(SLICE("\0\0\0\3\0\0\0\0\0"));
	assert_false(metadata_request_decode(&request, &reader, 1));
	assert_int_equal(arena.room, sizeof(arena_space));
	assert_int_equal(request.topic_count, 0);
}

static void test_null_only_where_the_version_allows(void **state UNUSED)
{
	struct metadata_request request;
	struct reader reader = reading(SLICE("\xff\xff\xff\xff"));

	assert_true(metadata_request_decode(&request, &reader, 1));
	assert_int_equal(request.topic_count, -1);
	assert_true(request.allow_auto_create);
	assert_slice(encoded(&metadata_request_type, &request, 0), SLICE("\0\0\0\0"));

	reader = reading(SLICE("\xff\xff\xff\xff"));
	assert_false(metadata_request_decode(&request, &reader, 0));
	reader = reading(SLICE("\0\0\0\1\xff\xff"));
	assert_false(metadata_request_decode(&request, &reader, 1));

	struct api_versions_request unset = {0};
	assert_slice(encoded(&api_versions_request_type, &unset, 3), SLICE("\1\1\0"));
}

static void test_an_unknown_version_is_malformed(void **state UNUSED)
{
	struct api_versions_request request;
	struct reader reader = reading(SLICE("\1\1\0"));

	assert_false(api_versions_request_decode(&request, &reader, API_VERSIONS_MAX_VERSION + 1));
}

static void test_strings_stop_at_the_limit(void **state UNUSED)
{
	static uint8_t text[WIRE_STRING_LIMIT + 1];
	struct api_versions_request request = {.software_name = {text, sizeof(text)}};
	struct reader reader = reading(encoded(&api_versions_request_type, &request, 3));

	assert_true(api_versions_request_decode(&request, &reader, 3));
	assert_int_equal(request.software_name.size, WIRE_STRING_LIMIT);

	struct writer writer = writer_of(output, sizeof(output));
	write_bytes(&writer, (struct slice){text, sizeof(text)}, true, false);
	reader = reading(writer_bytes(&writer));
	assert_null(read_string(&reader, true, false).data);
	assert_int_equal(reader.status, READER_MALFORMED);
}

/* An ApiVersions reply of version 3, up to its tagged fields. */
#define UNTAGGED "\0\0\1\0\0\0\0"

static void test_tags(void **state UNUSED)
{
	struct api_versions_response response;
	struct reader reader = reading(SLICE(UNTAGGED "\2\x63\3abc\3\2\1\x55"));

	/* Tag 99 is unknown, and tag 3 has a byte more than we know of. */
	assert_true(api_versions_response_decode(&response, &reader, 3));
	assert_int_equal(reader_left(&reader), 0);
	assert_true(response.zookeeper_migration_ready);
	assert_int_equal(response.finalized_epoch, -1);
	assert_slice(encoded(&api_versions_response_type, &response, 3),
		     SLICE(UNTAGGED "\1\3\1\1"));

	/* A value may not read beyond its own size, nor a size beyond the message. */
	reader = reading(SLICE(UNTAGGED "\1\1\4\0\0\0\0\0\0\0\0"));
	assert_false(api_versions_response_decode(&response, &reader, 3));
	reader = reading(SLICE(UNTAGGED "\1\x63\x7f\0"));
	assert_false(api_versions_response_decode(&response, &reader, 3));
	reader = reading(SLICE(UNTAGGED "\xff\xff\xff\xff\x0f"));
	assert_false(api_versions_response_decode(&response, &reader, 3));
}

struct splicer {
	const struct writer *writer;
	struct writer whole;
	size_t copied;
	int gaps;
};

static void splice(void *owner, size_t position, void *external, size_t size)
{
	struct splicer *splicer = owner;

	write_raw(&splicer->whole, (struct slice){splicer->writer->start + splicer->copied,
						  position - splicer->copied});
	write_raw(&splicer->whole, (struct slice){external, size});
	splicer->copied = position;
	splicer->gaps++;
}

static void test_external_records_splice_into_the_same_bytes(void **state UNUSED)
{
	static uint8_t long_run[300] = "second", own[KIB], whole[KIB];
	const struct slice runs[] = {SLICE("first"), SLICE(""), {long_run, sizeof(long_run)}};

	for (int16_t version = FETCH_MIN_VERSION; version <= FETCH_MAX_VERSION; version++) {
		struct fetch_response_partition partitions[ARRAY_SIZE(runs)];
		struct fetch_response_topic topic = {.partitions = partitions,
						     .partition_count = 3};
		struct fetch_response response = {.topics = &topic, .topic_count = 1};

		for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
			fetch_response_partition_init(&partitions[i]);
			partitions[i].records = records_of(runs[i]);
		}
		struct slice expected = encoded(&fetch_response_type, &response, version);

		for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
			partitions[i].records =
				(struct records){NULL, runs[i].size, (void *)runs[i].data};
		size_t size = fetch_response_size(&response, version) - runs[0].size - runs[2].size;
		struct writer writer = writer_of(own, size);
		struct splicer splicer = {.writer = &writer,
					  .whole = writer_of(whole, sizeof(whole))};
		writer.gap = splice;
		writer.owner = &splicer;
		fetch_response_encode(&response, &writer, version);

		assert_int_equal(splicer.gaps, 2);
		splice(&splicer, size, NULL, 0);
		assert_slice(writer_bytes(&splicer.whole), expected);
	}
}

/* Kafka's jar no longer specifies this version. */
static void test_offset_commit_version_1(void **state UNUSED)
{
	struct offset_commit_request request;
	struct reader reader = reading(SLICE("\0\1g\0\0\0\5\0\1m\0\0\0\1\0\1t\0\0\0\1"
					     "\0\0\0\2\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\4\0\1x"));

	assert_true(offset_commit_request_decode(&request, &reader, 1));
	assert_int_equal(reader_left(&reader), 0);
	assert_int_equal(request.generation, 5);
	assert_int_equal(request.retention_ms, -1);
	assert_int_equal(request.topics[0].partitions[0].offset, 3);
	assert_int_equal(request.topics[0].partitions[0].commit_timestamp, 4);
	assert_slice(request.topics[0].partitions[0].metadata, SLICE("x"));
}

static void check_request_header(struct slice bytes, int16_t key, struct slice client_id)
{
	struct request_header header;
	struct reader reader = reading(bytes);

	assert_true(request_header_decode(&header, &reader));
	assert_int_equal(reader_left(&reader), 0);
	assert_int_equal(header.api_key, key);
	assert_int_equal(header.correlation_id, 7);
	assert_slice(header.client_id, client_id);

	struct writer writer = writer_of(output, request_header_size(&header));
	request_header_encode(&header, &writer);
	assert_ptr_equal(writer.next, writer.end);
	assert_slice(writer_bytes(&writer), bytes);

	for (bytes.size--; bytes.size; bytes.size--) {
		reader = reading(bytes);
		assert_false(request_header_decode(&header, &reader));
	}
}

static void test_request_headers(void **state UNUSED)
{
	check_request_header(SLICE("\0\0\0\x08\0\0\0\7\0\2me"), API_PRODUCE, SLICE("me"));
	check_request_header(SLICE("\0\0\0\x09\0\0\0\7\0\2me\0"), API_PRODUCE, SLICE("me"));
	check_request_header(SLICE("\0\x12\0\x63\0\0\0\7\xff\xff\0"), API_API_VERSIONS,
			     (struct slice){0});
	check_request_header(SLICE("\xff\xff\0\x09\0\0\0\7\0\0"), -1, SLICE(""));
}

static void test_response_headers(void **state UNUSED)
{
	assert_int_equal(response_header_version(API_METADATA, 8), 0);
	assert_int_equal(response_header_version(API_METADATA, 9), 1);
	assert_int_equal(response_header_version(API_SASL_HANDSHAKE, 1), 0);
	assert_int_equal(response_header_version(API_API_VERSIONS, 4), 0);

	for (int version = 0; version <= 1; version++) {
		struct writer writer = writer_of(output, response_header_size(version));

		response_header_encode(7, &writer, version);
		assert_slice(writer_bytes(&writer),
			     version ? SLICE("\0\0\0\7\0") : SLICE("\0\0\0\7"));
	}

	int32_t correlation_id;
	struct reader reader = reading(SLICE("\0\0\0\7\1\5\1x"));
	assert_true(response_header_decode(&correlation_id, &reader, 1));
	assert_int_equal(correlation_id, 7);
	assert_int_equal(reader_left(&reader), 0);
}

static void test_tables(void **state UNUSED)
{
	assert_string_equal(api_find(API_LIST_OFFSETS)->name, "ListOffsets");
	assert_false(api_has_version(api_find(API_PRODUCE), 2));
	assert_ptr_equal(api_codecs[API_FETCH].response, &fetch_response_type);
	assert_null(api_find(-1));
	assert_null(api_find(4));
	assert_null(api_find(API_KEY_LIMIT));

	assert_string_equal(kafka_error_name(-1), "UNKNOWN_SERVER_ERROR");
	assert_string_equal(kafka_error_name(-2), "UNRECOGNISED");
	assert_string_equal(kafka_error_name(INT16_MAX), "UNRECOGNISED");
	assert_true(kafka_error_retriable(KAFKA_NOT_LEADER_OR_FOLLOWER));
	assert_false(kafka_error_retriable(KAFKA_INVALID_RECORD));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_varints_at_every_width),
		cmocka_unit_test(test_a_failure_sticks),
		cmocka_unit_test(test_a_declared_count_reserves_nothing),
		cmocka_unit_test(test_null_only_where_the_version_allows),
		cmocka_unit_test(test_an_unknown_version_is_malformed),
		cmocka_unit_test(test_strings_stop_at_the_limit),
		cmocka_unit_test(test_tags),
		cmocka_unit_test(test_external_records_splice_into_the_same_bytes),
		cmocka_unit_test(test_offset_commit_version_1),
		cmocka_unit_test(test_request_headers),
		cmocka_unit_test(test_response_headers),
		cmocka_unit_test(test_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
