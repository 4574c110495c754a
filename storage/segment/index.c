#include "storage/segment/index.h"

#include <stdlib.h>

#include "storage/disk/envelope.h"

#define SUMMARY_MAGIC ENVELOPE_MAGIC('M', 'R', 'I', 'S')
#define PAGE_MAGIC ENVELOPE_MAGIC('M', 'R', 'I', 'P')
#define ABORTED_MAGIC ENVELOPE_MAGIC('M', 'R', 'I', 'A')

#define SUMMARY_BYTES 85
#define ENTRY_BYTES 20
#define ABORTED_BYTES 32
#define PAGE_HEADER_BYTES 16

_Static_assert(ENVELOPE_BYTES + PAGE_HEADER_BYTES + INDEX_PAGE_ENTRIES * ENTRY_BYTES <= BLOCK_BYTES,
	       "a page is one block");

void index_builder_init(struct index_builder *builder, int64_t base_offset, int64_t now_ms)
{
	*builder = (struct index_builder){0};
	builder->summary = (struct segment_summary){
		.base_offset = base_offset,
		.end_offset = base_offset,
		.first_timestamp = NO_TIMESTAMP,
		.max_timestamp = NO_TIMESTAMP,
		.began_ms = now_ms,
	};
}

void index_builder_free(struct index_builder *builder)
{
	free(builder->entries);
	free(builder->aborted);
	*builder = (struct index_builder){0};
}

static void resize_entries(struct index_builder *builder)
{
	builder->entry_capacity = builder->entry_count + builder->entry_count / 4 + 8;
	builder->entries =
		must_resize(builder->entries, builder->entry_capacity, sizeof(*builder->entries));
}

static void push_entry(struct index_builder *builder, struct index_entry entry)
{
	if (builder->entry_count == builder->entry_capacity)
		resize_entries(builder);
	builder->entries[builder->entry_count++] = entry;
}

void index_add_entry(struct index_builder *builder)
{
	const struct segment_summary *summary = &builder->summary;

	push_entry(builder, (struct index_entry){summary->end_offset, summary->max_timestamp,
						 summary->size});
	builder->last_position = summary->size;
}

void index_add_aborted(struct index_builder *builder, struct aborted_transaction aborted)
{
	if (builder->summary.aborted_count == builder->aborted_capacity) {
		builder->aborted_capacity = MAX(2 * builder->aborted_capacity, 4);
		builder->aborted =
			must_resize(builder->aborted, builder->aborted_capacity, sizeof(aborted));
	}
	builder->aborted[builder->summary.aborted_count++] = aborted;
}

static void write_summary(struct writer *writer, const struct segment_summary *summary)
{
	write_int64(writer, summary->base_offset);
	write_int64(writer, summary->end_offset);
	write_int64(writer, summary->first_timestamp);
	write_int64(writer, summary->max_timestamp);
	write_int64(writer, summary->began_ms);
	write_int64(writer, summary->sealed_ms);
	write_int64(writer, summary->open_from);
	write_int64(writer, summary->cleaned_ms);
	write_int64(writer, summary->horizon_ms);
	write_uint32(writer, summary->size);
	write_uint32(writer, summary->page_count);
	write_uint32(writer, summary->aborted_count);
	write_bool(writer, summary->sparse);
}

static void read_summary(struct reader *reader, struct segment_summary *summary)
{
	summary->base_offset = read_int64(reader);
	summary->end_offset = read_int64(reader);
	summary->first_timestamp = read_int64(reader);
	summary->max_timestamp = read_int64(reader);
	summary->began_ms = read_int64(reader);
	summary->sealed_ms = read_int64(reader);
	summary->open_from = read_int64(reader);
	summary->cleaned_ms = read_int64(reader);
	summary->horizon_ms = read_int64(reader);
	summary->size = read_uint32(reader);
	summary->page_count = read_uint32(reader);
	summary->aborted_count = read_uint32(reader);
	summary->sparse = read_bool(reader);
}

static void write_entries(struct writer *writer, const struct index_builder *builder,
			  uint32_t first, uint32_t count)
{
	write_uint32(writer, count);
	for (uint32_t i = first; i < first + count; i++) {
		write_int64(writer, builder->entries[i].offset);
		write_int64(writer, builder->entries[i].max_timestamp);
		write_uint32(writer, builder->entries[i].position);
	}
}

static struct index_entry read_entry(struct reader *reader)
{
	struct index_entry entry;

	entry.offset = read_int64(reader);
	entry.max_timestamp = read_int64(reader);
	entry.position = read_uint32(reader);
	return entry;
}

static void write_aborted(struct writer *writer, const struct index_builder *builder)
{
	for (uint32_t i = 0; i < builder->summary.aborted_count; i++) {
		write_int64(writer, builder->aborted[i].producer_id);
		write_int64(writer, builder->aborted[i].first_offset);
		write_int64(writer, builder->aborted[i].marker_offset);
		write_int64(writer, builder->aborted[i].open_from);
	}
}

static struct aborted_transaction read_aborted(struct reader *reader)
{
	struct aborted_transaction aborted;

	aborted.producer_id = read_int64(reader);
	aborted.first_offset = read_int64(reader);
	aborted.marker_offset = read_int64(reader);
	aborted.open_from = read_int64(reader);
	return aborted;
}

size_t index_builder_size(const struct index_builder *builder)
{
	return SUMMARY_BYTES + 8 + builder->entry_count % INDEX_PAGE_ENTRIES * ENTRY_BYTES +
	       (size_t)builder->summary.aborted_count * ABORTED_BYTES;
}

void index_builder_encode(const struct index_builder *builder, struct writer *writer)
{
	struct segment_summary summary = builder->summary;
	uint32_t loose = builder->entry_count % INDEX_PAGE_ENTRIES;

	summary.page_count += builder->entry_count / INDEX_PAGE_ENTRIES;
	write_summary(writer, &summary);
	write_uint32(writer, builder->last_position);
	write_entries(writer, builder, builder->entry_count - loose, loose);
	write_aborted(writer, builder);
}

void index_builder_decode(struct index_builder *builder, struct reader *reader)
{
	*builder = (struct index_builder){0};
	read_summary(reader, &builder->summary);
	builder->last_position = read_uint32(reader);
	for (uint32_t left = read_uint32(reader); left && reader_ok(reader); left--)
		push_entry(builder, read_entry(reader));

	uint32_t left = builder->summary.aborted_count;
	for (builder->summary.aborted_count = 0; left && reader_ok(reader); left--)
		index_add_aborted(builder, read_aborted(reader));
}

static uint64_t page_position(uint32_t page)
{
	return ((uint64_t)page + 1) * BLOCK_BYTES;
}

/* Writes the first `count` entries in memory, after the pages that are there. */
static int write_pages(struct task *task, const struct index_builder *builder, int file,
		       uint32_t count)
{
	uint32_t first_page = builder->summary.page_count;
	size_t size = howmany(count, INDEX_PAGE_ENTRIES) * BLOCK_BYTES;
	uint8_t *pages = io_allocate_blocks(size);

	for (uint32_t page = 0, first = 0; first < count; page++, first += INDEX_PAGE_ENTRIES) {
		struct writer writer = envelope_begin(pages + page * BLOCK_BYTES, BLOCK_BYTES);

		write_int64(&writer, builder->summary.base_offset);
		write_uint32(&writer, first_page + page);
		write_entries(&writer, builder, first, MIN(count - first, INDEX_PAGE_ENTRIES));
		envelope_end(&writer, PAGE_MAGIC);
	}

	int result =
		io_write(task, file, page_position(first_page), (struct slice){pages, size}, 0);
	free(pages);
	return result;
}

int index_write_pages(struct task *task, struct index_builder *builder, const char *path)
{
	uint32_t pages = builder->entry_count / INDEX_PAGE_ENTRIES;
	uint32_t count = pages * INDEX_PAGE_ENTRIES;

	if (pages == 0)
		return 0;

	int file = io_open(task, path, DISK_WRITABLE | DISK_CREATE);
	if (file < 0)
		return file;

	int result = write_pages(task, builder, file, count);
	if (result == 0)
		result = io_sync(task, file);
	io_close(task, file);
	if (result < 0)
		return result;
	builder->summary.page_count += pages;
	builder->entry_count -= count;
	memmove(builder->entries, builder->entries + count,
		builder->entry_count * sizeof(*builder->entries));
	resize_entries(builder);
	return 0;
}

static int write_seal(struct task *task, const struct index_builder *builder, int file,
		      const struct segment_summary *sealed)
{
	size_t size =
		ENVELOPE_BYTES + SUMMARY_BYTES + (size_t)sealed->aborted_count * ABORTED_BYTES;
	uint8_t *space = must_allocate(size, 1);
	struct writer writer = envelope_begin(space, size);
	int result = 0;

	write_aborted(&writer, builder);
	if (sealed->aborted_count)
		result = io_write(task, file, page_position(sealed->page_count),
				  envelope_end(&writer, ABORTED_MAGIC), 0);
	writer = envelope_begin(space, size);
	write_summary(&writer, sealed);
	if (result == 0)
		result = io_write(task, file, 0, envelope_end(&writer, SUMMARY_MAGIC), 0);
	free(space);
	return result;
}

int index_seal(struct task *task, const struct index_builder *builder, const char *path,
	       struct segment_summary *sealed)
{
	int file = io_open(task, path, DISK_WRITABLE | DISK_CREATE);

	*sealed = builder->summary;
	sealed->page_count += howmany(builder->entry_count, INDEX_PAGE_ENTRIES);
	if (file < 0)
		return file;

	int result = write_pages(task, builder, file, builder->entry_count);
	if (result == 0)
		result = write_seal(task, builder, file, sealed);
	if (result == 0)
		result = io_sync(task, file);
	io_close(task, file);
	return result;
}

static bool precedes(struct index_entry entry, struct index_key key)
{
	return entry.offset <= key.offset || entry.max_timestamp < key.timestamp;
}

bool index_seek_memory(const struct index_builder *builder, struct index_key key,
		       struct index_entry *found)
{
	uint32_t low = 0;

	for (uint32_t high = builder->entry_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (precedes(builder->entries[middle], key))
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		*found = builder->entries[low - 1];
	return low > 0;
}

static int open_index(struct task *task, const char *path)
{
	int file = io_open(task, path, 0);

	return file == -ENOENT ? -EBADMSG : file;
}

/* An index of any other version is rebuilt, like a damaged one. */
static int read_record(struct task *task, int file, uint64_t position, struct iovec space,
		       uint32_t magic, struct reader *body)
{
	int size = io_read(task, file, position, space.iov_base, space.iov_len);

	if (size < 0)
		return size;
	return envelope_open((struct slice){space.iov_base, size}, magic, body) < 0 ? -EBADMSG : 0;
}

/* Returns how many of the page's entries precede the key, leaving the last of them in `found`. */
static int seek_page(struct task *task, int file, const struct segment_summary *summary,
		     uint32_t page, struct index_key key, struct index_entry *found)
{
	uint8_t block[BLOCK_BYTES];
	struct reader reader;
	int count = read_record(task, file, page_position(page),
				(struct iovec){block, sizeof(block)}, PAGE_MAGIC, &reader);

	if (count < 0)
		return count;
	if (read_int64(&reader) != summary->base_offset || read_uint32(&reader) != page)
		return -EBADMSG;
	for (uint32_t left = read_uint32(&reader); left; left--, count++) {
		struct index_entry entry = read_entry(&reader);

		if (!reader_ok(&reader) || entry.position > summary->size)
			return -EBADMSG;
		if (!precedes(entry, key))
			break;
		*found = entry;
	}
	return count;
}

int index_seek(struct task *task, const char *path, struct segment_summary summary,
	       struct index_key key, struct index_entry *found)
{
	*found = (struct index_entry){summary.base_offset, NO_TIMESTAMP, 0};
	if (summary.page_count == 0)
		return 0;

	int file = open_index(task, path);
	int count = file;
	for (uint32_t low = 0, high = summary.page_count; count >= 0 && low < high;) {
		uint32_t middle = low + (high - low) / 2;

		count = seek_page(task, file, &summary, middle, key, found);
		if (count == INDEX_PAGE_ENTRIES)
			low = middle + 1;
		else
			high = count == 0 ? middle : low;
	}
	if (file >= 0)
		io_close(task, file);
	return MIN(count, 0);
}

static int load_record(struct task *task, const char *path, uint64_t position, struct iovec space,
		       uint32_t magic, struct reader *body)
{
	int file = open_index(task, path);

	if (file < 0)
		return file;

	int result = read_record(task, file, position, space, magic, body);
	io_close(task, file);
	return result;
}

int index_load_summary(struct task *task, const char *path, int64_t base_offset, uint32_t size,
		       struct segment_summary *summary)
{
	uint8_t space[ENVELOPE_BYTES + SUMMARY_BYTES];
	struct reader reader;
	int result = load_record(task, path, 0, (struct iovec){space, sizeof(space)}, SUMMARY_MAGIC,
				 &reader);

	if (result < 0)
		return result;
	read_summary(&reader, summary);
	if (!reader_ok(&reader) || summary->base_offset != base_offset || summary->size != size ||
	    summary->aborted_count > size / BATCH_HEADER_SIZE)
		return -EBADMSG;
	return 0;
}

int index_load_aborted(struct task *task, const char *path, const struct segment_summary *summary,
		       struct aborted_transaction **aborted)
{
	uint32_t count = summary->aborted_count;
	size_t size = ENVELOPE_BYTES + (size_t)count * ABORTED_BYTES;
	struct reader reader;

	*aborted = NULL;
	if (count == 0)
		return 0;

	uint8_t *space = must_allocate(size, 1);
	int result = load_record(task, path, page_position(summary->page_count),
				 (struct iovec){space, size}, ABORTED_MAGIC, &reader);
	if (result == 0 && reader_left(&reader) != size - ENVELOPE_BYTES)
		result = -EBADMSG;
	if (result == 0) {
		*aborted = must_allocate(count, sizeof(**aborted));
		for (uint32_t i = 0; i < count; i++)
			(*aborted)[i] = read_aborted(&reader);
	}
	free(space);
	return result;
}
