/* Finding, creating and deleting a log's folder among the log folders. */
#include "base/logger.h"
#include "storage/log/query.h"

static struct catalog *catalog_of(const struct log *log)
{
	return &log->store->folders->catalog;
}

static int claim(struct log *log)
{
	log->claimed = log->claimed || catalog_claim(catalog_of(log), log->name);
	return log->claimed ? 0 : -EBUSY;
}

static bool is_usable(const struct volume *volume)
{
	return !volume->failed && !folder_failed(volume->folder);
}

static int identify(struct task *task, const struct log *log, const struct volume *volume,
		    struct uuid *topic_id)
{
	struct path path = path_join(volume->folder->path, log->name);

	return is_usable(volume) ? files_identify(task, path.text, topic_id) : -EIO;
}

static int set_aside(struct task *task, struct log *log, struct volume *volume)
{
	struct partition_name moved;
	int result = volume_move_away(task, volume, log->name, STRAY_SUFFIX, &moved);

	if (result == 0)
		logger_warn("%s/%s holds another topic of the same name; it is now %s",
			    volume->folder->path, log->name, moved.text);
	return result;
}

/* With the name in several folders, sets aside those of other topics. */
static int remove_rivals(struct task *task, struct log *log, uint64_t places)
{
	for (; places; places &= places - 1) {
		struct volume *volume = &log->store->volumes[__builtin_ctzll(places)];
		struct uuid id;
		int result = is_usable(volume) ? identify(task, log, volume, &id) : 1;

		if (result == 0 && !uuid_is_zero(id) && !uuid_equal(id, log->topic_id))
			result = set_aside(task, log, volume);
		if (result < 0)
			return result;
	}
	return 0;
}

/* Folders that may take a new log: those with room, if there are any. */
static uint64_t candidates(const struct log *log)
{
	uint64_t usable = 0;
	uint64_t roomy = 0;

	for (unsigned i = 0; i < log->store->volume_count; i++) {
		const struct volume *volume = &log->store->volumes[i];

		if (volume->folder->unavailable && !log->is_new)
			return 0;
		usable |= (uint64_t)is_usable(volume) << i;
		roomy |= (uint64_t)(!volume->measured || volume->allowance > 0) << i;
	}
	return usable & roomy ? usable & roomy : usable;
}

/* A new log is not on a failed disk, whatever had its name there before. */
static uint64_t places_of(const struct log *log)
{
	uint64_t places = catalog_folders_of(catalog_of(log), log->name);

	for (unsigned i = 0; log->is_new && i < log->store->volume_count; i++)
		if (!is_usable(&log->store->volumes[i]))
			places &= ~(UINT64_C(1) << i);
	return places;
}

static void report_copies(const struct log *log, uint64_t places)
{
	const struct volume *volumes = log->store->volumes;

	logger_error("%s is in more than one log folder, both %s and %s; move the stale copy out, "
		     "as the manual says under 'A disk that comes back'",
		     log->name, volumes[__builtin_ctzll(places)].folder->path,
		     volumes[__builtin_ctzll(places & (places - 1))].folder->path);
}

static int locate(struct task *task, struct log *log)
{
	uint64_t places = places_of(log);
	int result = powerof2(places) ? 0 : remove_rivals(task, log, places);

	if (result < 0)
		return result;
	places = places_of(log);
	if (!powerof2(places)) {
		report_copies(log, places);
		return -EEXIST;
	}
	if (!places && !candidates(log))
		return -ENODEV;
	log->creating = !places;
	log->volume = &log->store->volumes[places ? (unsigned)__builtin_ctzll(places)
						  : catalog_place(catalog_of(log), log->name,
								  candidates(log))];
	return is_usable(log->volume) ? 0 : -ENODEV;
}

static int open_here(struct task *task, struct log *log, uint8_t *partial)
{
	const struct folder *folder = log->volume->folder;
	struct path path = path_join(folder->path, log->name);
	struct files_options options = {
		.path = path.text,
		.topic_id = log->topic_id,
		.generation = random_next(&log->store->random),
		.index_interval_bytes = log->config.index_interval_bytes,
		.clock = log->store->clock,
		.after_crash = log->retried || (!log->creating && !folder->stopped_cleanly),
	};
	int result = log->creating ? io_make_folder(task, path.text) : 0;

	if (result == 0 && log->creating)
		result = io_sync_folder(task, folder->path);
	return result < 0 ? result : files_open(task, &log->files, &options, partial);
}

static void become_open(struct log *log, const uint8_t *partial)
{
	struct ledger *ledger = log->files.ledger;

	log->wants &= ~WANT(JOB_OPEN);
	catalog_note_opened(catalog_of(log), log->name);
	producers_join_budget(&ledger->producers, &log->store->producers);
	log->earlier_bytes = -(uint64_t)ledger->active.summary.size;
	log_adopt_ledger(log, partial);
	log->offsets.start = ledger->start;
	log_set_committed(log, ledger->committed);
	log->saved = log->offsets;
	log->events |= EVENT_OPENED;
	log_mend_indexes(log);
}

int log_open_files(struct task *task, struct log *log)
{
	uint8_t partial[BLOCK_BYTES];
	int result = claim(log);

	if (result == 0 && !log->volume)
		result = locate(task, log);
	if (result == 0)
		result = open_here(task, log, partial);
	if (result == 0)
		become_open(log, partial);
	if (result != -ESTALE || !log->volume)
		return result;

	/* With that folder out of the way, the job runs again. */
	result = set_aside(task, log, log->volume);
	if (result == 0)
		log->volume = NULL;
	return result;
}

/* A log that never opened may not be here at all, and what has its name may be another topic's. */
static int delete_if_ours(struct task *task, struct log *log, struct volume *volume)
{
	struct uuid id = log->topic_id;
	bool is_ours = volume == log->volume && (log->files.ledger || log->creating);
	int result = is_ours ? 0 : identify(task, log, volume, &id);

	if (result == 0 && uuid_equal(id, log->topic_id))
		return volume_delete(task, volume, log->name);
	if (result == -ENOENT)
		return volume_delete(task, volume, log->name);
	if (io_shortage(result))
		return result;
	log->store->deletion_missed |= result < 0;
	return 0;
}

int log_delete_files(struct task *task, struct log *log)
{
	int result = claim(log);

	log_end_replacement(log, -ECANCELED);
	task_wake_all(&log->queries_waiting);
	while (log->holds)
		task_wait(task);
	for (uint64_t places = catalog_folders_of(catalog_of(log), log->name);
	     result == 0 && places; places &= places - 1) {
		struct volume *volume = &log->store->volumes[__builtin_ctzll(places)];

		if (is_usable(volume))
			result = delete_if_ours(task, log, volume);
		/* Unless the folder has gone, the journal must keep the log's entries. */
		else if (volume == log->volume)
			result = -EIO;
	}
	if (result == 0) {
		log->store->deletions--;
		log->wants = 0;
		log->error = -ECANCELED;
	}
	return result;
}
