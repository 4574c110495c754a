#include <inttypes.h>
#include <stdio.h>

#include "base/logger.h"
#include "storage/log/state.h"

/* Left free for the metadata log, the journals, recovery and compaction. */
#define RESERVE_SHARE 16
#define LEAST_RESERVE (2 * MIB)
#define LARGEST_RESERVE GIB
#define BALLAST_SHARE 32
#define LARGEST_BALLAST (64 * MIB)

void volume_fail(struct volume *volume, const char *doing, int error)
{
	char why[256];

	if (volume->failed)
		return;
	volume->failed = true;
	snprintf(why, sizeof(why), "cannot %s: %s", doing, strerror(-error));
	folder_fail(volume->folder, why);
	store_fail_logs(volume->store, volume);
}

void volume_note_error(struct volume *volume, const char *doing, int error)
{
	struct store *store = volume->store;

	if (!io_shortage(error) || store_out_of_patience(store)) {
		volume_fail(volume, doing, error);
		return;
	}
	store->counters.shortages++;
	volume->short_of_space |= error == -ENOSPC || error == -EDQUOT;
	volume_measure(volume);
}

static int64_t reserve_of(const struct disk_space *space)
{
	return (int64_t)MIN(MAX(space->total_bytes / RESERVE_SHARE, LEAST_RESERVE),
			    LARGEST_RESERVE);
}

/* Each shard takes the others to have as much unwritten as it has, and leaves them their shares. */
static void set_allowance(struct volume *volume)
{
	int64_t room = (int64_t)volume->space.free_bytes - reserve_of(&volume->space);

	volume->allowance = room / volume->store->options.shard_count - volume->unwritten;
	volume->measure_below = volume->allowance / 2;
	volume->measured = true;
	if (volume->refusing && volume->allowance > reserve_of(&volume->space) / 16) {
		volume->refusing = false;
		logger_info("%s has room again", volume->folder->path);
	}
	for (struct link *link; (link = list_pop(&volume->waiters));)
		log_poke(CONTAINER_OF(link, struct log, waiting));
}

/* It only adds to the reserve, so a file system that cannot allocate does without. */
static int lay_ballast(struct task *task, struct volume *volume, const char *path)
{
	uint64_t size = MIN(volume->space.total_bytes / BALLAST_SHARE, LARGEST_BALLAST);

	if (volume->has_ballast || volume->store->options.shard != 0 ||
	    volume->allowance < 4 * (int64_t)size)
		return 0;
	volume->has_ballast = true;

	int file = io_open(task, path, DISK_WRITABLE | DISK_CREATE);
	if (file < 0)
		return 0;

	int result = io_allocate(task, file, 0, size);
	io_close(task, file);
	volume->allowance -= (int64_t)size;
	return result == -EIO ? result : 0;
}

static void monitor(struct task *task)
{
	struct volume *volume = CONTAINER_OF(task, struct volume, monitor);
	/* Asking about the stamp also shows that the folder is still there. */
	struct path stamp = path_join(volume->folder->path, STAMP_NAME);
	struct path ballast = path_join(volume->folder->path, BALLAST_NAME);
	int result = volume->short_of_space ? io_remove(task, ballast.text) : 0;

	if (result == 0)
		result = io_space(task, stamp.text, &volume->space);
	if (result == 0) {
		set_allowance(volume);
		volume->has_ballast &= volume->allowance > 0;
		result = volume->short_of_space ? 0 : lay_ballast(task, volume, ballast.text);
	}
	if (result < 0 && !io_shortage(result))
		volume_fail(volume, "measure its free space", result);
}

static void monitor_finished(struct task *task)
{
	struct volume *volume = CONTAINER_OF(task, struct volume, monitor);

	if (!list_empty(&volume->waiters) && volume->space.total_bytes)
		volume_measure(volume);
}

void volume_measure(struct volume *volume)
{
	volume->measure_below = INT64_MIN;
	if (!task_busy(&volume->monitor) && !volume->failed)
		task_start(&volume->monitor, &volume->store->upkeep);
}

int volume_refuse(struct volume *volume, struct log *log)
{
	if (!volume->measured) {
		list_append(&volume->waiters, &log->waiting);
		volume_measure(volume);
		return -EAGAIN;
	}
	if (!volume->refusing)
		logger_warn("%s has only %" PRIu64
			    " MiB free; refusing records until there is more",
			    volume->folder->path, volume->space.free_bytes / MIB);
	volume->refusing = true;
	volume->store->counters.space_refusals++;
	return -ENOSPC;
}

/* What a stop or a failure leaves, the next start finds. */
static void remove_deleted(struct task *task)
{
	struct volume *volume = CONTAINER_OF(task, struct volume, remover);

	for (size_t i = 0;
	     i < volume->deleted.count && !volume->failed && !store_out_of_patience(volume->store);
	     i++) {
		struct path path = path_join(volume->folder->path, volume->deleted.entries[i].name);
		int result = io_remove_tree(task, path.text);

		if (result < 0)
			logger_warn("cannot remove %s: %s", path.text, strerror(-result));
	}
	disk_listing_free(&volume->deleted);
	volume_measure(volume);
}

static void remove_later(struct volume *volume, const char *name)
{
	disk_listing_add(&volume->deleted, name, 0, true);
	if (!task_busy(&volume->remover))
		task_start(&volume->remover, &volume->store->upkeep);
}

int volume_move_away(struct task *task, struct volume *volume, const char *name, const char *suffix,
		     struct partition_name *moved)
{
	struct path from = path_join(volume->folder->path, name);
	const char *dash = strrchr(name, '-');
	int topic_length = (int)MIN(dash - name, 200);

	snprintf(moved->text, sizeof(moved->text), "%.*s-%.*s.%016" PRIx64 "%s", topic_length, name,
		 (int)strspn(dash + 1, "0123456789"), dash + 1, random_next(&volume->store->random),
		 suffix);

	struct path to = path_join(volume->folder->path, moved->text);
	int result = io_rename(task, from.text, to.text);

	/* An earlier try may have got this far. */
	if (result == 0 || result == -ENOENT)
		result = io_sync_folder(task, volume->folder->path);
	if (result == 0)
		catalog_remove(&volume->store->folders->catalog, name, volume->index);
	return result;
}

int volume_delete(struct task *task, struct volume *volume, const char *name)
{
	struct partition_name moved;
	int result = volume_move_away(task, volume, name, DELETED_SUFFIX, &moved);

	if (result == 0)
		remove_later(volume, moved.text);
	return result;
}

void volume_tick(struct volume *volume)
{
	if (folder_failed(volume->folder))
		volume_fail(volume, "use it", -EIO);
	if (!task_busy(&volume->monitor))
		volume->short_of_space = false;
	if (!volume->store->stopping)
		volume_measure(volume);
	journal_tick(&volume->journal);
}

int volume_init(struct volume *volume, struct store *store, unsigned index, struct error *error)
{
	struct folder *folder = &store->folders->all[index];

	*volume = (struct volume){
		.store = store,
		.folder = folder,
		.index = index,
		.failed = folder_failed(folder),
		.monitor = {.run = monitor, .finished = monitor_finished},
		.remover = {.run = remove_deleted},
	};
	list_init(&volume->waiters);

	int result = journal_init(&volume->journal, volume, error);
	if (result < 0)
		return result;
	for (size_t i = 0; store->options.shard == 0 && i < folder->deleted.count; i++)
		remove_later(volume, folder->deleted.entries[i].name);
	volume_tick(volume);
	return 0;
}

void volume_destroy(struct volume *volume)
{
	journal_destroy(&volume->journal);
	disk_listing_free(&volume->deleted);
}
