/*
 * Reading batches. One walk serves both cases: from the tail it never waits, so it runs inside the
 * call; from further back it runs as a query, through the block cache, and checks every CRC.
 */
#include "storage/log/query.h"

/* How far past its reply a consumer that reads in sequence is read ahead. */
#define READ_AHEAD_BYTES (3 * MIB)

/* Results of a step, beside 0 to go on and a negative errno. */
enum {
	WALK_FULL = 1,
	WALK_AT_END
};

struct progress {
	size_t size;
	struct mark next;
};

struct walk {
	struct log *log;
	struct log_read *read;
	struct task *task; /* NULL in the tail */
	struct segment *segment;
	struct open_file *file;
	uint32_t size; /* of the segment */
	bool sparse;
	bool continues; /* where an earlier read ended */

	struct mark batch;   /* the place before the present batch */
	uint32_t position;   /* of `piece` */
	struct piece piece;  /* what is at hand */
	struct piece passed; /* the bytes just before it, not yet handed over */
	struct progress checked, taken;
	bool handed_over; /* anything, even a part of a batch */
};

static int hand_over(struct walk *walk)
{
	struct piece passed = walk->passed;

	walk->passed.size = 0;
	if (passed.size && !walk->read->take(walk->read, passed.buffer, passed.data, passed.size)) {
		walk->checked = walk->taken;
		return WALK_FULL;
	}
	walk->handed_over |= passed.size > 0;
	walk->taken = walk->checked;
	return 0;
}

static bool in_tail(const struct walk *walk, uint32_t position)
{
	return !walk->task || (walk->segment == files_active(&walk->log->files) &&
			       position >= tail_start(&walk->log->tail));
}

static struct block_request request_at(const struct walk *walk, uint32_t position, size_t ahead)
{
	const struct log *log = walk->log;

	return (struct block_request){
		.file = walk->file,
		.segment_id = walk->segment->id,
		.position = position,
		.ahead_to = MIN(position + ahead, SEGMENT_BYTES_LIMIT),
		.size = walk->segment == files_active(&log->files) ? log->tail.written
								   : walk->segment->size,
	};
}

static void expect_next_read(const struct walk *walk)
{
	struct block_request next = request_at(walk, walk->taken.next.position, READ_AHEAD_BYTES);

	if (walk->segment == files_active(&walk->log->files))
		next.ahead_to = MIN(next.ahead_to, tail_start(&walk->log->tail));
	block_cache_expect(&walk->log->store->cache, &next);
}

static int load_from_disk(struct walk *walk)
{
	struct log *log = walk->log;
	struct store *store = log->store;
	int result = walk->file ? 0
				: open_file_get(walk->task, &store->open_files, &log->files,
						walk->segment, &walk->file);
	size_t wanted = MIN(walk->read->max_bytes, GIB);
	struct block_request request =
		request_at(walk, walk->position, wanted - MIN(wanted, walk->checked.size));

	if (result == 0 && !query_interrupted(log))
		result = block_cache_read(walk->task, &store->cache, &request, &walk->piece);
	return query_interrupted(log) ? query_interrupted(log) : result;
}

/* Bytes that were passed are valid only until the next wait, so they go first. */
static int load_piece(struct walk *walk)
{
	int result = hand_over(walk);

	if (result)
		return result;
	if (!in_tail(walk, walk->position))
		return load_from_disk(walk);
	walk->piece = tail_piece(&walk->log->tail, walk->position);
	return 0;
}

static void move(struct walk *walk, size_t size)
{
	size_t at_hand = MIN(size, walk->piece.size);

	walk->position += size;
	walk->piece.size -= at_hand;
	if (at_hand)
		walk->piece.data += at_hand;
}

static int copy_split_header(struct walk *walk, uint8_t *header)
{
	int result = 0;

	for (size_t done = 0, part = 0; result == 0 && done < BATCH_HEADER_SIZE; done += part) {
		result = walk->piece.size ? 0 : load_piece(walk);
		if (result)
			break;
		part = MIN(walk->piece.size, BATCH_HEADER_SIZE - done);
		memcpy(header + done, walk->piece.data, part);
		move(walk, part);
	}
	walk->position = walk->batch.position;
	walk->piece.size = 0;
	return result;
}

static int peek_header(struct walk *walk, uint8_t *header)
{
	size_t room = walk->size - walk->position;
	int result = room < BATCH_HEADER_SIZE ? -EBADMSG : walk->piece.size ? 0 : load_piece(walk);

	if (likely(result == 0 && walk->piece.size >= BATCH_HEADER_SIZE))
		memcpy(header, walk->piece.data, BATCH_HEADER_SIZE);
	else if (result == 0)
		result = copy_split_header(walk, header);
	if (result)
		return result;
	/* The CRC does not cover the base offset, but where there are no gaps it is known. */
	return header_is_plausible(header, room, walk->batch.offset) &&
			       (walk->sparse || batch_base_offset(header) == walk->batch.offset)
		       ? 0
		       : -EBADMSG;
}

/* Moves over a batch, handing it over if it is wanted, and checking it if it may be from disk. */
static int pass_batch(struct walk *walk, const uint8_t *header, bool wanted)
{
	bool checking = walk->task != NULL;
	size_t size = batch_size(header);
	uint32_t crc = 0;

	for (size_t done = 0, part; done < size; done += part) {
		int result = walk->piece.size ? 0 : load_piece(walk);

		if (result)
			return result;
		part = MIN(walk->piece.size, size - done);
		if (checking && done + part > BATCH_AT_ATTRIBUTES) {
			size_t uncovered = BATCH_AT_ATTRIBUTES - MIN(done, BATCH_AT_ATTRIBUTES);

			crc = crc32c(crc, walk->piece.data + uncovered, part - uncovered);
		}
		if (wanted && walk->passed.size == 0)
			walk->passed = (struct piece){walk->piece.buffer, walk->piece.data, 0};
		walk->passed.size += wanted ? part : 0;
		move(walk, part);
	}
	return checking && crc != batch_crc(header) ? -EBADMSG : 0;
}

static bool is_within_limits(const struct walk *walk, const uint8_t *header)
{
	const struct log_read *read = walk->read;

	return batch_base_offset(header) < read->end_offset &&
	       (walk->checked.size + batch_size(header) <= read->max_bytes ||
		(walk->checked.size == 0 && read->at_least_one));
}

static int step(struct walk *walk)
{
	uint8_t header[BATCH_HEADER_SIZE];

	if (walk->position >= walk->size)
		return WALK_AT_END;
	if (walk->batch.offset >= walk->read->end_offset)
		return WALK_FULL;

	int result = peek_header(walk, header);
	if (result)
		return result;

	bool wanted = batch_last_offset(header) >= walk->read->offset;
	if (wanted && !is_within_limits(walk, header))
		return WALK_FULL;
	result = pass_batch(walk, header, wanted);
	if (result)
		return result;
	walk->batch = (struct mark){batch_last_offset(header) + 1, walk->position};
	if (wanted) {
		walk->checked.size += batch_size(header);
		walk->checked.next = walk->batch;
	}
	return 0;
}

static int walk_from(struct walk *walk, struct mark start)
{
	int result;

	walk->batch = start;
	walk->position = start.position;
	walk->piece.size = 0;
	do
		result = step(walk);
	while (result == 0);
	if (hand_over(walk) == WALK_FULL)
		result = WALK_FULL;
	if (walk->taken.size) {
		walk->read->size = walk->taken.size;
		walk->read->next_offset = walk->taken.next.offset;
	}
	return result;
}

static bool read_tail(struct log *log, struct log_read *read)
{
	struct walk walk = {log, read, .size = log->tail.end, .sparse = true};
	struct mark start;

	if (!tail_find(&log->tail, read->offset, &start))
		return false;
	walk_from(&walk, start);
	return true;
}

static struct bookmark *find_bookmark(struct log *log, uint64_t segment_id, int64_t offset)
{
	for (unsigned i = 0; i < BOOKMARKS; i++)
		if (log->bookmarks[i].segment_id == segment_id &&
		    log->bookmarks[i].mark.offset == offset)
			return &log->bookmarks[i];
	return NULL;
}

static void leave_bookmark(const struct walk *walk)
{
	struct log *log = walk->log;
	struct bookmark *bookmark = find_bookmark(log, walk->segment->id, walk->read->offset);

	if (!bookmark)
		bookmark = &log->bookmarks[log->next_bookmark++ % BOOKMARKS];
	*bookmark = (struct bookmark){walk->segment->id, walk->taken.next};
}

static int find_start(struct walk *walk, uint32_t index, struct mark *start)
{
	struct log *log = walk->log;
	int64_t offset = walk->read->offset;
	const struct bookmark *bookmark = find_bookmark(log, walk->segment->id, offset);
	bool in_sequence = bookmark || offset <= walk->segment->base_offset;

	*start = bookmark ? bookmark->mark : (struct mark){walk->segment->base_offset, 0};
	walk->continues = bookmark != NULL;

	int result = in_sequence ? query_summarize(walk->task, log, index)
				 : query_seek(walk->task, log, index,
					      (struct index_key){offset, INT64_MIN}, start);
	bool is_known = walk->segment->summarized || walk->segment == files_active(&log->files);

	walk->sparse = !is_known || files_summary(&log->files, walk->segment)->sparse;
	walk->size = files_segment_size(&log->files, walk->segment);
	return io_shortage(result) ? 0 : result;
}

/* A closed segment that ends early has lost batches, unless compaction took them. */
static bool ends_early(const struct walk *walk, uint32_t index)
{
	const struct log *log = walk->log;

	return walk->size == files_segment_size(&log->files, walk->segment) &&
	       walk->batch.offset < files_segment_end(&log->files, index) && !walk->sparse &&
	       !log->config.cleanup_compact;
}

/* Damage before the offset is passed over. Nothing of it has been handed over in that case. */
static int walk_past_damage(struct walk *walk, uint32_t index, struct mark start)
{
	for (;;) {
		int result = walk_from(walk, start);

		if (result == WALK_AT_END && ends_early(walk, index))
			result = -EBADMSG;
		if (result != -EBADMSG || walk->taken.size)
			return result;
		result = query_survey_damage(walk->task, walk->log, index, walk->batch, &start);
		if (result < 0)
			return result;
		if (walk->handed_over || start.offset > walk->read->offset ||
		    start.position <= walk->batch.position) {
			walk->log->store->counters.damaged_reads++;
			return -EBADMSG;
		}
	}
}

static int read_segment(struct task *task, struct log *log, struct log_read *read, uint32_t index)
{
	struct walk walk = {log, read, task, .segment = log->files.segments[index]};
	struct mark start;
	int result = find_start(&walk, index, &start);

	if (result == 0)
		result = walk_past_damage(&walk, index, start);
	if (result == WALK_FULL && walk.continues && walk.file && walk.taken.size &&
	    !query_interrupted(log))
		expect_next_read(&walk);
	open_file_put(walk.file);
	if (walk.taken.size) {
		leave_bookmark(&walk);
		return 0;
	}
	/* Starting again would hand the same bytes over twice. */
	return result == -ESTALE && walk.handed_over ? 0 : result;
}

static int check_range(const struct log *log, const struct log_read *read)
{
	if (read->offset < log->offsets.start || read->offset > log->offsets.end)
		return -ERANGE;
	return read->offset < MIN(read->end_offset, log->offsets.end) &&
	       (read->max_bytes >= BATCH_HEADER_SIZE || read->at_least_one);
}

static int read_cold(struct task *task, struct log *log, struct log_op *op)
{
	struct log_read *read = CONTAINER_OF(op, struct log_read, op);
	int result = check_range(log, read);

	if (result <= 0)
		return result;
	result = WALK_AT_END;
	for (uint32_t index = files_find(&log->files, read->offset);
	     result == WALK_AT_END && index < log->files.count; index++)
		result = read_segment(task, log, read, index);
	return MIN(result, 0);
}

int log_read(struct log *log, struct log_read *read)
{
	int result = log->error ? -EIO : check_range(log, read);

	read->size = 0;
	read->next_offset = read->offset;
	if (result <= 0)
		return result;
	if (read_tail(log, read)) {
		log->store->counters.tail_reads++;
		return 0;
	}
	log->store->counters.cold_reads++;
	query_start(log, &read->op, read_cold);
	return LOG_PENDING;
}
