#include "storage/journal/load.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"

#define READ_BYTES (2 * LARGEST_ROUND_BYTES)
/* How far past an unsound block to look for a later round, which would show it to be damage. */
#define SEARCH_BYTES (8 * LARGEST_ROUND_BYTES)

struct lap_reader {
	struct task *task;
	int file;
	uint8_t *bytes;
	size_t size, loaded;
};

/* Loads enough to hold any round that starts at the position. */
static int load_from(struct lap_reader *lap, size_t position, struct slice *bytes)
{
	while (lap->loaded < MIN(position + LARGEST_ROUND_BYTES, lap->size)) {
		size_t wanted = MIN(READ_BYTES, lap->size - lap->loaded);
		int got = io_read(lap->task, lap->file, lap->loaded, lap->bytes + lap->loaded,
				  wanted);

		if (got < 0)
			return got;
		memset(lap->bytes + lap->loaded + got, 0, wanted - got);
		lap->loaded += wanted;
	}
	*bytes = (struct slice){lap->bytes + position, lap->loaded - position};
	return 0;
}

/* The headers are written one after the other, so both are unsound only by damage, or at birth. */
static int find_salt(struct lap_reader *lap, uint64_t *salt)
{
	struct lap_header newest = {0};
	struct round_header first;
	struct slice bytes;
	int result = load_from(lap, FIRST_ROUND_POSITION, &bytes);

	for (size_t i = 0; result == 0 && i < LAP_HEADER_COPIES; i++) {
		struct slice block = {lap->bytes + i * BLOCK_BYTES, BLOCK_BYTES};
		struct lap_header header;
		int decoded = lap_header_decode(block, &header);

		if (decoded == -EPROTONOSUPPORT)
			return decoded;
		if (decoded == 0 && header.number > newest.number)
			newest = header;
	}
	if (result == 0 && newest.number == 0 && round_decode(bytes, &first))
		newest.salt = first.salt;
	*salt = newest.salt;
	return result;
}

static void add_round(struct loaded_journal *journal, struct loaded_round round)
{
	if (journal->count == journal->capacity) {
		journal->capacity = MAX(2 * journal->capacity, 64);
		journal->rounds = must_resize(journal->rounds, journal->capacity, sizeof(round));
	}
	journal->rounds[journal->count++] = round;
}

static int collect_rounds(struct lap_reader *lap, unsigned slot, struct loaded_journal *journal)
{
	size_t end = FIRST_ROUND_POSITION;
	uint64_t salt = 0;
	int result = find_salt(lap, &salt);

	for (size_t at = end; result == 0 && at < MIN(end + SEARCH_BYTES, lap->size);) {
		struct loaded_round round = {.slot = slot};
		struct slice bytes;

		result = load_from(lap, at, &bytes);
		if (result < 0 || !round_decode(bytes, &round.header) ||
		    round.header.salt != salt || round.header.position != at) {
			at += BLOCK_BYTES;
			continue;
		}
		round.entries = (struct slice){bytes.data + ROUND_HEADER_BYTES,
					       round.header.size - ROUND_HEADER_BYTES};
		add_round(journal, round);
		end = at += ALIGN_UP(round.header.size, BLOCK_BYTES);
	}
	return result;
}

static int load_lap(struct task *task, const char *path, uint64_t size, unsigned slot,
		    struct loaded_journal *journal)
{
	struct lap_reader lap = {task, .size = ALIGN_UP(MIN(size, INT32_MAX), BLOCK_BYTES)};

	if (lap.size <= FIRST_ROUND_POSITION)
		return 0;
	lap.bytes = journal->files[slot] = aligned_alloc(BLOCK_BYTES, lap.size);
	if (!lap.bytes)
		return -ENOMEM;
	lap.file = io_open(task, path, DISK_WRITABLE | DISK_DIRECT);
	if (lap.file < 0)
		return lap.file;

	/* A replay rewrites blocks on the strength of these rounds, which may be only in a cache.
	 */
	int result = io_sync(task, lap.file);
	if (result == 0)
		result = collect_rounds(&lap, slot, journal);
	io_close(task, lap.file);
	return result;
}

static int compare_rounds(const void *left, const void *right)
{
	uint64_t a = ((const struct loaded_round *)left)->header.sequence;
	uint64_t b = ((const struct loaded_round *)right)->header.sequence;

	return (a > b) - (a < b);
}

/* The sequence of a round that is missing just before this one, or 0. */
static uint64_t missing_before(const struct loaded_journal *journal, size_t index)
{
	const struct round_header *round = &journal->rounds[index].header;

	if (index == 0)
		return round->position == FIRST_ROUND_POSITION ? 0 : round->sequence - 1;

	uint64_t expected = journal->rounds[index - 1].header.sequence + 1;
	return round->sequence == expected ? 0 : expected;
}

/* Damage to a round that the later ones overlapped looks the same as a write that never ended. */
static void drop_from(struct loaded_journal *journal, size_t index, const char *path)
{
	logger_warn("%s lacks a round before byte %" PRIu32
		    ", so the rounds from there on, %zu in all, are dropped; unless the file is "
		    "damaged, none was acknowledged",
		    path, journal->rounds[index].header.position, journal->count - index);
	journal->count = index;
}

/* Rounds are acknowledged in order, so none after one that never completed was acknowledged. */
static void drop_unfinished(struct loaded_journal *journal, const char *log_folder, unsigned shard)
{
	uint64_t completed = 0;

	for (size_t i = 0; i < journal->count; i++)
		completed = MAX(completed, journal->rounds[i].header.completed);
	for (size_t i = 0; i < journal->count; i++) {
		uint64_t missing = missing_before(journal, i);

		if (!missing)
			continue;

		struct path path = journal_path(log_folder, shard, journal->rounds[i].slot);
		if (missing > completed) {
			drop_from(journal, i, path.text);
		} else {
			journal->damaged = true;
			logger_error("%s is damaged before byte %" PRIu32
				     "; acknowledged records may be lost, and the rest are kept",
				     path.text, journal->rounds[i].header.position);
		}
	}
}

int journal_load(struct task *task, const char *log_folder, unsigned shard, const uint64_t sizes[2],
		 struct loaded_journal *journal)
{
	*journal = (struct loaded_journal){0};
	for (unsigned slot = 0; slot < 2; slot++) {
		struct path path = journal_path(log_folder, shard, slot);
		int result = load_lap(task, path.text, sizes[slot], slot, journal);

		if (result < 0)
			return result;
	}
	if (journal->count)
		qsort(journal->rounds, journal->count, sizeof(*journal->rounds), compare_rounds);
	drop_unfinished(journal, log_folder, shard);
	return 0;
}

void loaded_journal_free(struct loaded_journal *journal)
{
	free(journal->files[0]);
	free(journal->files[1]);
	free(journal->rounds);
}
