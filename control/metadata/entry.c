#include "control/metadata/entry.h"

#include <errno.h>
#include <inttypes.h>
#include <isa-l/crc.h>

#define CHECKSUM_AT 2
#define OFFSET_AT 6
#define HEADER_SIZE 14
#define RECORD_HEADER_MAX 15
#define RECORD_ARRAYS_MAX MIB

static uint32_t checksum(struct slice entry)
{
	ASSERT(entry.size <= INT32_MAX);
	return ~crc32_iscsi((uint8_t *)entry.data + OFFSET_AT, (int)(entry.size - OFFSET_AT),
			    UINT32_MAX);
}

static struct writer reserve(struct entry_writer *writer, size_t room)
{
	writer->size = MAX(writer->size, HEADER_SIZE);
	if (writer->size + room > writer->capacity) {
		writer->capacity = 2 * (writer->size + room);
		writer->bytes = must_resize(writer->bytes, writer->capacity, 1);
	}
	return writer_of(writer->bytes + writer->size, room);
}

void entry_add(struct entry_writer *writer, enum record_kind kind, const void *record)
{
	const struct message_type *type = record_type(kind);
	size_t size = type->size(record, type->max_version);
	struct writer out = reserve(writer, RECORD_HEADER_MAX + size);

	write_uvarint(&out, kind);
	write_uvarint(&out, (uint32_t)type->max_version);
	write_uvarint(&out, (uint32_t)size);
	type->encode(record, &out, type->max_version);
	writer->size += writer_bytes(&out).size;
	writer->record_count++;
}

struct slice entry_finish(struct entry_writer *writer, int64_t offset)
{
	reserve(writer, 0);

	struct slice entry = {writer->bytes, writer->size};

	store_be16(writer->bytes, ENTRY_FORMAT);
	store_be64(writer->bytes + OFFSET_AT, (uint64_t)offset);
	store_be32(writer->bytes + CHECKSUM_AT, checksum(entry));
	*writer = (struct entry_writer){0};
	return entry;
}

static int check_header(struct slice entry, struct error *error)
{
	if (entry.size < HEADER_SIZE || entry.size > INT32_MAX)
		return error_set(error, -EBADMSG, "it is damaged: its size is %zu", entry.size);
	if (load_be16(entry.data) != ENTRY_FORMAT)
		return error_set(error, -EPROTO, "its format is %u, which needs a later release",
				 load_be16(entry.data));
	if (load_be32(entry.data + CHECKSUM_AT) != checksum(entry))
		return error_set(error, -EBADMSG, "it is damaged: its checksum is wrong");
	return 0;
}

static int replay_record(struct draft *draft, struct reader *records, struct arena *arena,
			 struct error *error)
{
	uint32_t kind = read_uvarint(records);
	uint32_t version = read_uvarint(records);
	struct reader body = reader_of(read_raw(records, read_uvarint(records)), arena);
	const struct message_type *type = record_type(kind);
	union any_record record;

	if (!reader_ok(records))
		return error_set(error, -EBADMSG, "a record is cut short");
	if (!type || version > (uint32_t)type->max_version)
		return error_set(error, -EPROTO,
				 "a record of kind %u, version %u, needs a later release", kind,
				 version);
	if (!type->decode(&record, &body, (int16_t)version) || reader_left(&body))
		return error_set(error, -EBADMSG, "a %s is malformed", type->name);

	const char *refusal = record_apply(draft, kind, &record);

	return refusal ? error_set(error, -EBADMSG, "a %s cannot be applied: %s", type->name,
				   refusal)
		       : 0;
}

static int replay(const struct image *base, struct slice entry, const struct image **image,
		  struct error *error)
{
	struct reader records =
		reader_of((struct slice){entry.data + HEADER_SIZE, entry.size - HEADER_SIZE}, NULL);
	struct draft draft = draft_begin(base);
	struct heap heap;
	int result = 0;

	heap_init(&heap, 4 * RECORD_ARRAYS_MAX);
	draft.image->offset = (int64_t)load_be64(entry.data + OFFSET_AT);
	while (!result && reader_left(&records)) {
		uint64_t space[64];
		struct arena arena;

		arena_init(&arena, &heap, RECORD_ARRAYS_MAX, space, sizeof(space));
		result = replay_record(&draft, &records, &arena, error);
		arena_release(&arena);
	}
	heap_trim(&heap);
	if (result)
		draft_abandon(&draft);
	else
		*image = draft_finish(&draft);
	return result;
}

int entry_apply(const struct image *base, struct slice entry, const struct image **image,
		struct error *error)
{
	uint64_t due = (uint64_t)base->offset + 1;
	int result = check_header(entry, error);

	if (!result && load_be64(entry.data + OFFSET_AT) != due)
		result = error_set(error, -EBADMSG, "entry %" PRIu64 " is in its place",
				   load_be64(entry.data + OFFSET_AT));
	if (!result)
		result = replay(base, entry, image, error);
	return result ? error_wrap(error, result, "entry %" PRIu64, due) : 0;
}

int snapshot_read(const struct settings *settings, struct slice snapshot,
		  const struct image **image, struct error *error)
{
	const struct image *empty = image_create_empty(settings);
	int result = check_header(snapshot, error);

	if (!result)
		result = replay(empty, snapshot, image, error);
	image_release(empty);
	return result ? error_wrap(error, result, "the snapshot") : 0;
}
