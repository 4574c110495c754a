#include "control/offline/offline.h"

#include <errno.h>
#include <stdlib.h>
#include <uv.h>

#include "base/clock.h"
#include "control/broker/loader.h"
#include "storage/store.h"

#define TICK_MS 50
#define PATIENCE_NS (60 * NS_PER_S)

struct offline_log {
	uv_loop_t loop;
	uv_timer_t tick; /* so that the loop never sleeps through the end of a wait */
	struct loader loader;
	struct quorum *quorum;
	const char *path;
};

static void on_tick(uv_timer_t *tick)
{
	uv_stop(tick->loop);
}

static void wake(void *owner)
{
	uv_timer_start(&((struct offline_log *)owner)->tick, on_tick, 0, TICK_MS);
}

/* Waits until this node leads, and all that was proposed has been applied. */
static int settle(struct offline_log *log, struct error *error)
{
	for (uint64_t began_ns = clock_monotonic_ns();
	     clock_monotonic_ns() - began_ns < PATIENCE_NS; uv_run(&log->loop, UV_RUN_ONCE)) {
		struct quorum_state state = quorum_poll(log->quorum);

		if (state.fatal)
			return error_set(error, -EIO, "%s", state.fatal->text);
		if (state.leading_term && !state.proposing)
			return 0;
	}
	return error_set(error, -ETIMEDOUT,
			 "the metadata log in %s is not taking writes; is its disk full?",
			 log->path);
}

static int open_quorum(struct offline_log *log, const struct settings *settings,
		       const struct folders *folders, struct error *error)
{
	const struct quorum_options options = {
		.owner = log,
		.wake = wake,
		.machine = loader_machine(&log->loader),
		.loop = &log->loop,
		.path = log->path,
		.folder_id = folders_metadata_id(folders),
		.must_exist = !uuid_is_zero(folders_cluster_id(folders)),
		.settings = settings,
	};
	int result = quorum_open(&log->quorum, &options, error);

	wake(log);
	return result < 0 ? result : settle(log, error);
}

int offline_log_open(struct offline_log **opened, const struct settings *settings,
		     const struct folders *folders, struct error *error)
{
	struct offline_log *log = must_allocate(1, sizeof(*log));
	int result = uv_loop_init(&log->loop);

	if (result < 0) {
		free(log);
		return error_set(error, result, "cannot start a loop: %s", uv_strerror(result));
	}
	log->path = folders_metadata_path(folders);
	uv_timer_init(&log->loop, &log->tick);
	loader_init(&log->loader, settings, NULL);
	result = open_quorum(log, settings, folders, error);
	if (result < 0)
		offline_log_close(log);
	else
		*opened = log;
	return result;
}

void offline_log_close(struct offline_log *log)
{
	if (log->quorum)
		quorum_close(log->quorum);
	uv_close((uv_handle_t *)&log->tick, NULL);
	while (uv_loop_close(&log->loop) == UV_EBUSY)
		uv_run(&log->loop, UV_RUN_ONCE);
	loader_destroy(&log->loader);
	free(log);
}

const struct image *offline_log_image(const struct offline_log *log)
{
	return log->loader.latest;
}

int offline_log_commit(struct offline_log *log, struct proposal *proposal, struct error *error)
{
	int64_t offset = proposal->draft.image->offset;
	struct slice entry = proposal_finish(proposal);

	quorum_propose(log->quorum, entry);
	free((void *)entry.data);

	int result = settle(log, error);
	if (result == 0 && log->loader.latest->offset < offset)
		return error_set(error, -EIO,
				 "the metadata log in %s lost a write; is its disk full?",
				 log->path);
	return result;
}
