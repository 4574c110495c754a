#include "control/quorum/quorum.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <raft.h>
#include <raft/uv.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/check.h"
#include "control/quorum/transport.h"

#define SNAPSHOT_ENTRIES 1024
#define SNAPSHOT_BYTES (4 * MIB)
#define TRAILING_ENTRIES 128
#define SEGMENT_BYTES MIB
#define DISK_RETRY_MS 500

/* An entry or snapshot is its size as eight bytes, itself, and the padding that the library needs.
 */
#define FRAME_HEADER 8

struct quorum {
	struct raft raft;
	struct raft_io io;
	struct raft_fsm fsm;
	struct quorum_transport transport;
	struct raft_apply proposal;
	struct raft_barrier barrier;
	struct quorum_options options;

	bool proposing, barrier_out, closing, closed, failed;
	raft_term barrier_term, leading_term;
	size_t bytes_since_snapshot, snapshot_size;
	struct error failure;
};

static void wake(struct quorum *quorum)
{
	quorum->options.wake(quorum->options.owner);
}

/* The text is already in `failure`. */
static void fail(struct quorum *quorum)
{
	quorum->failed = true;
	error_prefix(&quorum->failure, "the metadata log in %s", quorum->options.path);
	wake(quorum);
}

static void fail_with(struct quorum *quorum, int status)
{
	if (quorum->failed)
		return;
	error_format(&quorum->failure, "%s", raft_strerror(status));
	fail(quorum);
}

static struct raft_buffer frame(struct slice bytes)
{
	struct raft_buffer buffer = {.len = FRAME_HEADER + ALIGN_UP(bytes.size, 8)};

	buffer.base = raft_calloc(1, buffer.len);
	ASSERT(buffer.base);
	store_be64(buffer.base, bytes.size);
	memcpy((uint8_t *)buffer.base + FRAME_HEADER, bytes.data, bytes.size);
	return buffer;
}

static void deliver(struct quorum *quorum, const struct raft_buffer *buffer,
		    int (*take)(void *, struct slice, struct error *))
{
	if (quorum->failed)
		return;
	if (buffer->len < FRAME_HEADER || load_be64(buffer->base) > buffer->len - FRAME_HEADER) {
		fail_with(quorum, RAFT_CORRUPT);
		return;
	}

	struct slice bytes = {(const uint8_t *)buffer->base + FRAME_HEADER,
			      load_be64(buffer->base)};

	if (take(quorum->options.machine.context, bytes, &quorum->failure))
		fail(quorum);
	wake(quorum);
}

/* The library counts only entries, and a few large ones would fill memory and slow a start. */
static void pace_snapshots(struct quorum *quorum)
{
	bool overdue = quorum->bytes_since_snapshot > MAX(SNAPSHOT_BYTES, quorum->snapshot_size);

	raft_set_snapshot_threshold(&quorum->raft, overdue ? 1 : quorum->options.snapshot_entries);
}

static void note_snapshot(struct quorum *quorum, size_t size)
{
	quorum->snapshot_size = size;
	quorum->bytes_since_snapshot = 0;
	pace_snapshots(quorum);
}

static int on_apply(struct raft_fsm *fsm, const struct raft_buffer *buffer, void **result)
{
	struct quorum *quorum = fsm->data;

	*result = NULL;
	deliver(quorum, buffer, quorum->options.machine.apply);
	quorum->bytes_since_snapshot += buffer->len;
	pace_snapshots(quorum);
	return 0;
}

static int on_restore(struct raft_fsm *fsm, struct raft_buffer *buffer)
{
	struct quorum *quorum = fsm->data;

	deliver(quorum, buffer, quorum->options.machine.restore);
	note_snapshot(quorum, buffer->len);
	raft_free(buffer->base);
	return 0;
}

static int on_snapshot(struct raft_fsm *fsm, struct raft_buffer *buffers[], unsigned *count)
{
	struct quorum *quorum = fsm->data;

	/* A snapshot now would replace entries that were never applied. */
	if (quorum->failed)
		return RAFT_BUSY;

	struct slice snapshot = quorum->options.machine.snapshot(quorum->options.machine.context);

	*count = 1;
	*buffers = raft_malloc(sizeof(**buffers));
	ASSERT(*buffers);
	**buffers = frame(snapshot);
	note_snapshot(quorum, snapshot.size);
	free((void *)snapshot.data);
	return 0;
}

static void settle(struct quorum *quorum, int status)
{
	if (status && status != RAFT_LEADERSHIPLOST && status != RAFT_NOTLEADER && !quorum->closing)
		fail_with(quorum, status);
	if (status)
		quorum->leading_term = 0;
	wake(quorum);
}

static void on_proposed(struct raft_apply *proposal, int status, void *result UNUSED)
{
	struct quorum *quorum = CONTAINER_OF(proposal, struct quorum, proposal);

	quorum->proposing = false;
	settle(quorum, status);
}

void quorum_propose(struct quorum *quorum, struct slice entry)
{
	struct raft_buffer buffer = frame(entry);

	ASSERT(quorum->leading_term && !quorum->proposing);
	quorum->proposing = true;

	int status = raft_apply(&quorum->raft, &quorum->proposal, &buffer, 1, on_proposed);

	if (status) {
		raft_free(buffer.base);
		on_proposed(&quorum->proposal, status, NULL);
	}
}

static void on_barrier(struct raft_barrier *barrier, int status)
{
	struct quorum *quorum = CONTAINER_OF(barrier, struct quorum, barrier);

	quorum->barrier_out = false;
	quorum->leading_term = quorum->barrier_term;
	settle(quorum, status);
}

/* A new leader knows that it has applied everything only once an entry of its own commits. */
static void follow_leadership(struct quorum *quorum)
{
	raft_term term = raft_current_term(&quorum->raft);
	enum raft_state state = raft_state(&quorum->raft);

	if (state == RAFT_UNAVAILABLE)
		fail_with(quorum, RAFT_IOERR);
	if (state != RAFT_LEADER || term != quorum->leading_term)
		quorum->leading_term = 0;
	if (state != RAFT_LEADER || quorum->leading_term || quorum->barrier_out)
		return;
	quorum->barrier_out = true;
	quorum->barrier_term = term;

	int status = raft_barrier(&quorum->raft, &quorum->barrier, on_barrier);

	if (status)
		on_barrier(&quorum->barrier, status);
}

struct quorum_state quorum_poll(struct quorum *quorum)
{
	if (!quorum->closing && !quorum->failed)
		follow_leadership(quorum);
	return (struct quorum_state){
		.leading_term =
			quorum->closing || quorum->failed ? 0 : (int64_t)quorum->leading_term,
		.proposing = quorum->proposing,
		.fatal = quorum->failed ? &quorum->failure : NULL,
	};
}

/* The library's segments and snapshots, as against the files that hold its term and vote. */
static bool holds_entries(const char *path)
{
	DIR *folder = opendir(path);
	bool found = false;

	for (const struct dirent *file; folder && !found && (file = readdir(folder));)
		found = strchr("0123456789", file->d_name[0]) ||
			strncmp(file->d_name, "snapshot-", 9) == 0;
	if (folder)
		closedir(folder);
	return found;
}

/* The library syncs the folder, but not the parent that names it. */
static int create_folder(const char *path, struct error *error)
{
	if (mkdir(path, 0700) && errno != EEXIST)
		return error_set(error, -EIO, "%s", strerror(errno));

	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int parent = folder < 0 ? -1 : openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int result =
		parent < 0 || fsync(parent) ? error_set(error, -EIO, "%s", strerror(errno)) : 0;

	if (parent >= 0)
		close(parent);
	if (folder >= 0)
		close(folder);
	return result;
}

static int report(const char *message, int status, struct error *error)
{
	return error_set(error, -EIO, "%s", *message ? message : raft_strerror(status));
}

static int form(struct quorum *quorum)
{
	struct raft_configuration configuration;

	raft_configuration_init(&configuration);

	int status = raft_configuration_add(&configuration, quorum->raft.id, quorum->raft.address,
					    RAFT_VOTER);

	if (!status)
		status = raft_bootstrap(&quorum->raft, &configuration);
	raft_configuration_close(&configuration);
	return status;
}

/* The library writes its term before its first entry, and refuses to form once it has a term. */
static void clear_unfinished_forming(const char *path)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return;
	unlinkat(folder, "metadata1", 0);
	unlinkat(folder, "metadata2", 0);
	close(folder);
}

static int prepare(struct quorum *quorum, struct error *error)
{
	const struct quorum_options *options = &quorum->options;
	char address[16];

	quorum_transport_init(&quorum->transport);
	quorum->fsm = (struct raft_fsm){.version = 1,
					.data = quorum,
					.apply = on_apply,
					.snapshot = on_snapshot,
					.restore = on_restore};
	quorum->io.version = 1;

	int status =
		raft_uv_init(&quorum->io, options->loop, options->path, &quorum->transport.base);

	if (status)
		return report(quorum->io.errmsg, status, error);
	raft_uv_set_auto_recovery(&quorum->io, false);
	raft_uv_set_segment_size(&quorum->io, SEGMENT_BYTES);
	raft_uv_set_disk_retry(&quorum->io, DISK_RETRY_MS);

	/* A voter's address is its node id, so the log holds nothing that a move would make stale.
	 */
	snprintf(address, sizeof(address), "%d", options->node_id);
	status = raft_init(&quorum->raft, &quorum->io, &quorum->fsm,
			   load_be64(options->folder_id.bytes) | 1, address);
	if (status) {
		raft_uv_close(&quorum->io);
		return report(quorum->raft.errmsg, status, error);
	}
	raft_set_pre_vote(&quorum->raft, true);
	/* It would refuse entries while it prepares a segment. A full disk shows as a stall. */
	raft_set_capacity_threshold(&quorum->raft, 0);
	raft_set_snapshot_trailing(&quorum->raft, TRAILING_ENTRIES);
	pace_snapshots(quorum);
	return 0;
}

static int start(struct quorum *quorum, bool is_new, struct error *error)
{
	int status = is_new ? form(quorum) : 0;

	if (!status)
		status = raft_start(&quorum->raft);
	if (status)
		return report(quorum->raft.errmsg, status, error);
	/* The only voter elects itself as it starts. */
	if (raft_state(&quorum->raft) != RAFT_LEADER)
		return error_set(error, -EINVAL,
				 "it was written in another folder; put back this folder's own");
	return 0;
}

static void on_closed(struct raft *raft)
{
	CONTAINER_OF(raft, struct quorum, raft)->closed = true;
}

static void close_log(struct quorum *quorum)
{
	quorum->closing = true;
	raft_close(&quorum->raft, on_closed);
	while (!quorum->closed)
		uv_run(quorum->options.loop, UV_RUN_ONCE);
	raft_uv_close(&quorum->io);
}

static int open_log(struct quorum *quorum, struct error *error)
{
	const struct quorum_options *options = &quorum->options;
	bool is_new = !holds_entries(options->path);

	if (is_new && options->must_exist)
		return error_set(error, -ENOENT,
				 "it is missing, though the data folders belong to a cluster; put "
				 "it back, or correct metadata.log.dir");
	if (is_new) {
		clear_unfinished_forming(options->path);
		if (create_folder(options->path, error))
			return -EIO;
	}

	int result = prepare(quorum, error);

	if (result || !(result = start(quorum, is_new, error)))
		return result;
	close_log(quorum);
	return result;
}

int quorum_open(struct quorum **opened, const struct quorum_options *options, struct error *error)
{
	struct quorum *quorum = must_allocate(1, sizeof(*quorum));

	quorum->options = *options;
	quorum->options.path = must_copy_text(options->path);
	if (!options->snapshot_entries)
		quorum->options.snapshot_entries = SNAPSHOT_ENTRIES;

	int result = open_log(quorum, error);

	if (result) {
		free((void *)quorum->options.path);
		free(quorum);
		return error_wrap(error, result, "the metadata log in %s", options->path);
	}
	*opened = quorum;
	return 0;
}

void quorum_close(struct quorum *quorum)
{
	close_log(quorum);
	free((void *)quorum->options.path);
	free(quorum);
}
