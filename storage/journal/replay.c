#include "storage/journal/replay.h"

#include <stdlib.h>

#include "base/logger.h"
#include "storage/files/files.h"
#include "storage/journal/load.h"
#include "storage/journal/restore.h"

#define LOGS_AT_ONCE 48
#define INDEX_INTERVAL_BYTES 4096 /* the topic's own setting is not known yet */

/* What the journal holds of one generation of one log. */
struct replayed_log {
	struct hash_link by_generation;
	uint64_t generation;
	struct partition_name name; /* empty until it is declared */
	struct uuid topic_id;
	int64_t base_offset;
	size_t order; /* among the declarations */
	uint32_t acknowledged;
	struct fragment *fragments;
	size_t count, capacity;
};

struct replay {
	const char *folder;
	const struct clock *clock;
	struct random *random;
	struct loaded_journal journal;
	struct hash_table table;
	struct replayed_log **logs;
	size_t count, declarations;
};

static struct replayed_log *find_log(const struct replay *replay, uint64_t generation)
{
	/* Generations are random, and so are their own hashes. */
	struct hash_link *link = hash_table_find(&replay->table, generation);

	return link ? CONTAINER_OF(link, struct replayed_log, by_generation) : NULL;
}

static struct replayed_log *add_log(struct replay *replay, uint64_t generation)
{
	struct replayed_log *log = must_allocate(1, sizeof(*log));

	log->generation = generation;
	hash_table_insert(&replay->table, &log->by_generation, generation);
	if (powerof2(replay->count))
		replay->logs = must_resize(replay->logs, 2 * replay->count + 1, sizeof(log));
	replay->logs[replay->count++] = log;
	return log;
}

static void declare(struct replay *replay, struct replayed_log *log, struct slice name,
		    struct uuid topic_id, int64_t base_offset)
{
	struct partition_name given = {{0}};
	struct slice topic;
	int32_t partition;

	memcpy(given.text, name.data, MIN(name.size, sizeof(given.text) - 1));
	if (!partition_name_parse(given.text, &topic, &partition))
		return;
	log->name = given;
	log->topic_id = topic_id;
	log->base_offset = base_offset;
	log->order = ++replay->declarations;
}

static void add_entry(struct replay *replay, const struct journal_entry *entry,
		      const uint8_t *bytes)
{
	struct replayed_log *log = find_log(replay, entry->generation);

	if (!log)
		log = add_log(replay, entry->generation);
	if (entry->declares)
		declare(replay, log, entry->name, entry->topic_id, entry->base_offset);
	if (log->count == log->capacity) {
		log->capacity = MAX(2 * log->capacity, 4);
		log->fragments =
			must_resize(log->fragments, log->capacity, sizeof(struct fragment));
	}
	log->fragments[log->count++] = (struct fragment){bytes, entry->position, entry->size};
	log->acknowledged = MAX(log->acknowledged, entry->acknowledged);
}

static int gather_entries(struct replay *replay)
{
	for (size_t i = 0; i < replay->journal.count; i++) {
		struct reader reader = reader_of(replay->journal.rounds[i].entries, NULL);

		while (reader_left(&reader)) {
			struct journal_entry entry;
			const uint8_t *bytes = entry_decode(&reader, &entry);

			if (!bytes)
				return -EBADMSG;
			add_entry(replay, &entry, bytes);
		}
	}
	return 0;
}

static int declare_from_folder(struct task *task, struct replay *replay, const char *name)
{
	struct path path = path_join(replay->folder, name);
	struct disk_listing listing;
	struct ledger *ledger;
	int result = io_list(task, path.text, &listing);

	if (result < 0)
		return result;
	if (files_load_ledger(task, path.text, &listing, &ledger, NULL) == 0) {
		struct replayed_log *log = find_log(replay, ledger->generation);

		if (log)
			declare(replay, log, slice_of(name), ledger->topic_id,
				ledger->active.summary.base_offset);
		ledger_destroy(ledger);
	}
	disk_listing_free(&listing);
	return 0;
}

/* Damage may have taken a declaration, but each log's ledger also has its generation. */
static int declare_from_ledgers(struct task *task, struct replay *replay)
{
	struct disk_listing listing;
	int result = io_list(task, replay->folder, &listing);

	for (size_t i = 0; result == 0 && i < listing.count; i++) {
		struct slice topic;
		int32_t partition;

		if (listing.entries[i].is_folder &&
		    partition_name_parse(listing.entries[i].name, &topic, &partition))
			result = declare_from_folder(task, replay, listing.entries[i].name);
	}
	disk_listing_free(&listing);
	return result;
}

/*
 * Without a ledger, the entries count if they are for the last segment. But a folder whose creation
 * was cut short has no ledger either, and must not get the records of the log that it replaced.
 */
static bool fits_without_ledger(const struct replayed_log *log, const struct disk_listing *listing)
{
	bool fits = false;

	for (size_t i = 0; i < listing->count; i++) {
		int64_t base;
		const char *suffix = segment_name_parse(listing->entries[i].name, &base);

		if (!suffix || strcmp(suffix, SEGMENT_SUFFIX) != 0)
			continue;
		if (base > log->base_offset)
			return false;
		if (base == log->base_offset)
			fits = listing->entries[i].size || disk_listing_find(listing, LEDGER_NAME);
	}
	return fits;
}

/* 1 if the entries are for the log as it now is. */
static int is_current(struct task *task, const struct replayed_log *log, const char *path)
{
	struct disk_listing listing;
	struct ledger *ledger;
	int result = io_list(task, path, &listing);

	if (result < 0)
		return result == -ENOENT ? 0 : result;
	result = files_load_ledger(task, path, &listing, &ledger, NULL);
	if (ledger)
		result = ledger->generation == log->generation;
	else if (result == -ENOENT || result == -EBADMSG)
		result = fits_without_ledger(log, &listing);
	ledger_destroy(ledger);
	disk_listing_free(&listing);
	return result;
}

static int recover(struct task *task, struct replay *replay, const struct replayed_log *log,
		   const char *path)
{
	const struct fragment *last = &log->fragments[log->count - 1];
	struct files_options options = {
		.path = path,
		.topic_id = log->topic_id,
		.generation = random_next(replay->random),
		.index_interval_bytes = INDEX_INTERVAL_BYTES,
		.clock = replay->clock,
		.replayed = true,
		.acknowledged = log->acknowledged,
		.journal_end = last->position + last->size,
	};
	struct log_files files;
	uint8_t partial[BLOCK_BYTES];
	int result = files_open(task, &files, &options, partial);

	if (result == 0)
		files_close(&files);
	return result;
}

static int replay_log(struct task *task, size_t index, void *context)
{
	struct replay *replay = context;
	const struct replayed_log *log = replay->logs[index];

	/* Only the latest generation of a name can be its present one. */
	if (!log->order ||
	    (index > 0 && strcmp(log->name.text, replay->logs[index - 1]->name.text) == 0))
		return 0;

	struct path folder = path_join(replay->folder, log->name.text);
	struct path segment = segment_path(folder.text, log->base_offset, SEGMENT_SUFFIX);
	int result = is_current(task, log, folder.text);

	/* The process may have died having renamed a newer ledger into place, but not durably. */
	if (result == 0) {
		result = io_sync_folder(task, folder.text);
		return result == -ENOENT ? 0 : result;
	}
	if (result > 0)
		result = restore_segment(task, segment.text, log->fragments, log->count,
					 replay->journal.damaged ? 0 : log->acknowledged);
	if (result == 0)
		result = recover(task, replay, log, folder.text);
	if (result < 0)
		logger_error("cannot recover %s: %s", folder.text, strerror(-result));
	return result;
}

static int by_name_then_newest(const void *left, const void *right)
{
	const struct replayed_log *a = *(struct replayed_log *const *)left;
	const struct replayed_log *b = *(struct replayed_log *const *)right;
	int order = strcmp(a->name.text, b->name.text);

	return order ? order : (a->order < b->order) - (a->order > b->order);
}

static void release(struct replay *replay)
{
	for (size_t i = 0; i < replay->count; i++) {
		free(replay->logs[i]->fragments);
		free(replay->logs[i]);
	}
	free(replay->logs);
	hash_table_destroy(&replay->table);
	loaded_journal_free(&replay->journal);
}

static int replay_shard(struct task *task, struct replay replay, unsigned shard,
			const uint64_t sizes[2])
{
	int result = journal_load(task, replay.folder, shard, sizes, &replay.journal);

	if (result == 0)
		result = gather_entries(&replay);
	if (result == 0 && replay.journal.damaged)
		result = declare_from_ledgers(task, &replay);
	if (result == 0 && replay.count) {
		qsort(replay.logs, replay.count, sizeof(*replay.logs), by_name_then_newest);
		result = task_fan_out(task, replay.count, LOGS_AT_ONCE, replay_log, &replay);
	}
	release(&replay);
	return result;
}

/* False unless the entry is the first file of its shard's journal. */
static bool find_journal(const struct disk_listing *listing, size_t index, unsigned *shard,
			 uint64_t sizes[2])
{
	unsigned slot;

	if (!journal_name_parse(listing->entries[index].name, shard, &slot))
		return false;
	for (size_t i = 0; i < listing->count; i++) {
		unsigned other;

		if (!journal_name_parse(listing->entries[i].name, &other, &slot) || other != *shard)
			continue;
		if (i < index)
			return false;
		sizes[slot] = listing->entries[i].size;
	}
	return true;
}

static int remove_journals(struct task *task, const char *folder,
			   const struct disk_listing *listing)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < listing->count; i++) {
		struct path path = path_join(folder, listing->entries[i].name);
		unsigned shard;
		unsigned slot;

		if (journal_name_parse(listing->entries[i].name, &shard, &slot))
			result = io_remove(task, path.text);
	}
	return result < 0 ? result : io_sync_folder(task, folder);
}

int journals_replay(struct task *task, const char *log_folder, const struct clock *clock,
		    struct random *random)
{
	struct replay blank = {.folder = log_folder, .clock = clock, .random = random};
	struct path folder = path_join(log_folder, JOURNAL_FOLDER);
	struct disk_listing listing;
	int result = io_list(task, folder.text, &listing);

	for (size_t i = 0; result == 0 && i < listing.count; i++) {
		uint64_t sizes[2] = {0};
		unsigned shard;

		if (find_journal(&listing, i, &shard, sizes))
			result = replay_shard(task, blank, shard, sizes);
	}
	if (result == 0)
		result = remove_journals(task, folder.text, &listing);
	disk_listing_free(&listing);
	return result;
}
