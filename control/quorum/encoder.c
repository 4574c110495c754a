#include <stdlib.h>

#include "base/check.h"
#include "control/quorum/private.h"

static void encode(uv_work_t *work)
{
	struct quorum *quorum = CONTAINER_OF(work, struct quorum, encoder.work);
	struct encoder *encoder = &quorum->encoder;
	struct slice bytes = quorum->options.machine.encode(encoder->state);

	*encoder->buffer = quorum_frame(bytes);
	free((void *)bytes.data);
	uv_sem_post(&encoder->encoded);
}

void encoder_flush(struct quorum *quorum)
{
	struct encoder *encoder = &quorum->encoder;

	if (!encoder->buffer)
		return;
	uv_sem_wait(&encoder->encoded);
	quorum->options.machine.release(encoder->state);
	quorum->snapshot_size = encoder->buffer->len;
	quorum_pace_snapshots(quorum);
	encoder->buffer = NULL;

	/* It fails only for want of memory. */
	int status = encoder->put(&quorum->io, encoder->trailing, encoder->request,
				  encoder->snapshot, encoder->done);

	ASSERT(status == 0);
}

static void on_encoded(uv_work_t *work, int status UNUSED)
{
	struct quorum *quorum = CONTAINER_OF(work, struct quorum, encoder.work);

	encoder_flush(quorum);
	uv_sem_destroy(&quorum->encoder.encoded);
	quorum->encoder.working = false;
}

static int hold_back(struct raft_io *io, unsigned trailing, struct raft_io_snapshot_put *request,
		     const struct raft_snapshot *snapshot, raft_io_snapshot_put_cb done)
{
	struct quorum *quorum = CONTAINER_OF(io, struct quorum, io);
	struct encoder *encoder = &quorum->encoder;

	/* One from the leader comes encoded. */
	if (snapshot->bufs != encoder->buffer)
		return encoder->put(io, trailing, request, snapshot, done);
	encoder->trailing = trailing;
	encoder->request = request;
	encoder->snapshot = snapshot;
	encoder->done = done;
	encoder->working = true;
	ASSERT(uv_sem_init(&encoder->encoded, 0) == 0);
	ASSERT(uv_queue_work(quorum->options.loop, &encoder->work, encode, on_encoded) == 0);
	return 0;
}

void encoder_init(struct quorum *quorum)
{
	quorum->encoder.put = quorum->io.snapshot_put;
	quorum->io.snapshot_put = hold_back;
}

struct raft_buffer *encoder_begin(struct quorum *quorum)
{
	struct encoder *encoder = &quorum->encoder;

	ASSERT(!encoder->working && !encoder->buffer);
	encoder->state = quorum->options.machine.retain(quorum->options.machine.context);
	encoder->buffer = raft_calloc(1, sizeof(*encoder->buffer));
	ASSERT(encoder->buffer);
	return encoder->buffer;
}
