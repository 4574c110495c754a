/* Passes entries and snapshots between the library and the machine. */
#include "base/check.h"
#include "control/quorum/private.h"

#define SNAPSHOT_BYTES (4 * MIB)

/* An entry or snapshot is its size as eight bytes, itself, and padding to a multiple of eight. */
#define FRAME_HEADER 8

void quorum_fail(struct quorum *quorum)
{
	quorum->failed = true;
	error_prefix(&quorum->failure, "the metadata log in %s", quorum->options.path);
	quorum_wake(quorum);
}

void quorum_fail_with(struct quorum *quorum, int status)
{
	if (quorum->failed)
		return;
	error_format(&quorum->failure, "%s", raft_strerror(status));
	quorum_fail(quorum);
}

struct raft_buffer quorum_frame(struct slice bytes)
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
		quorum_fail_with(quorum, RAFT_CORRUPT);
		return;
	}

	struct slice bytes = {(const uint8_t *)buffer->base + FRAME_HEADER,
			      load_be64(buffer->base)};

	if (take(quorum->options.machine.context, bytes, &quorum->failure))
		quorum_fail(quorum);
	quorum_wake(quorum);
}

/* The library counts only entries, and a few large ones would fill memory and slow a start. */
void quorum_pace_snapshots(struct quorum *quorum)
{
	bool overdue = quorum->bytes_since_snapshot > MAX(SNAPSHOT_BYTES, quorum->snapshot_size);

	raft_set_snapshot_threshold(&quorum->raft, overdue ? 1 : quorum->options.snapshot_entries);
}

static void note_snapshot(struct quorum *quorum, size_t size)
{
	quorum->snapshot_size = size;
	quorum->bytes_since_snapshot = 0;
	quorum_pace_snapshots(quorum);
}

static int on_apply(struct raft_fsm *fsm, const struct raft_buffer *buffer, void **result)
{
	struct quorum *quorum = fsm->data;

	*result = NULL;
	deliver(quorum, buffer, quorum->options.machine.apply);
	quorum->bytes_since_snapshot += buffer->len;
	quorum_pace_snapshots(quorum);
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
	*count = 1;
	*buffers = encoder_begin(quorum);
	note_snapshot(quorum, quorum->snapshot_size);
	return 0;
}

struct raft_fsm quorum_fsm(struct quorum *quorum)
{
	return (struct raft_fsm){.version = 1,
				 .data = quorum,
				 .apply = on_apply,
				 .snapshot = on_snapshot,
				 .restore = on_restore};
}
