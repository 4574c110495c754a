/* Opening, founding, recovering and closing the log. */
#include <errno.h>
#include <stdlib.h>

#include "base/check.h"
#include "control/quorum/folder.h"
#include "control/quorum/private.h"
#include "control/quorum/raft_log.h"

#define SNAPSHOT_ENTRIES 1024
#define TRAILING_ENTRIES 128
#define SEGMENT_BYTES MIB
#define DISK_RETRY_MS 500
#define CONNECT_RETRY_MS 50
#define INSTALL_SNAPSHOT_MS 3000

/* A follower that has missed the notice of a commit learns of it from a heartbeat. */
#define HEARTBEAT_MS 20

uint64_t quorum_voter_id(struct uuid folder_id)
{
	return load_be64(folder_id.bytes) | 1;
}

static int report(const char *message, int status, struct error *error)
{
	return error_set(error, -EIO, "%s", *message ? message : raft_strerror(status));
}

static void tune(struct quorum *quorum)
{
	struct raft *raft = &quorum->raft;
	unsigned election_ms = (unsigned)quorum->options.settings->election_timeout_ms;

	raft_set_pre_vote(raft, true);
	/* It would refuse entries while it prepares a segment. A full disk shows as a stall. */
	raft_set_capacity_threshold(raft, 0);
	/* A follower takes a change of voters to be at the first index of the batch that it came
	 * in. */
	raft_set_max_inflight_entries(raft, 1);
	raft_set_snapshot_trailing(raft, TRAILING_ENTRIES);
	raft_set_install_snapshot_timeout(raft, INSTALL_SNAPSHOT_MS);
	if (quorum->options.peers) {
		raft_set_election_timeout(raft, election_ms);
		raft_set_heartbeat_timeout(raft, MIN(election_ms / 10, HEARTBEAT_MS));
	}
	quorum_pace_snapshots(quorum);
}

static int prepare(struct quorum *quorum, struct error *error)
{
	const struct quorum_options *options = &quorum->options;
	raft_id id = quorum_voter_id(options->folder_id);
	struct voter_address address = voter_address(options->settings->node_id, id);

	quorum_transport_init(&quorum->transport, options->settings, options->peers);
	quorum->seats = (struct seats){.raft = &quorum->raft, .settings = options->settings};
	quorum->fsm = quorum_fsm(quorum);
	quorum->io.version = 1;

	int status =
		raft_uv_init(&quorum->io, options->loop, options->path, &quorum->transport.base);

	if (status)
		return report(quorum->io.errmsg, status, error);
	encoder_init(quorum);
	raft_uv_set_auto_recovery(&quorum->io, false);
	raft_uv_set_segment_size(&quorum->io, SEGMENT_BYTES);
	raft_uv_set_disk_retry(&quorum->io, DISK_RETRY_MS);
	raft_uv_set_connect_retry_delay(&quorum->io, CONNECT_RETRY_MS);
	status = raft_init(&quorum->raft, &quorum->io, &quorum->fsm, id, address.text);
	if (status) {
		raft_uv_close(&quorum->io);
		return report(quorum->raft.errmsg, status, error);
	}
	quorum_adopt_log(&quorum->raft, &quorum->io);
	tune(quorum);
	return 0;
}

/* Writes a configuration in which this node is the only voter. */
static int stand_alone(struct quorum *quorum,
		       int (*write)(struct raft *, const struct raft_configuration *),
		       struct error *error)
{
	struct raft_configuration configuration;

	raft_configuration_init(&configuration);

	int status = raft_configuration_add(&configuration, quorum->raft.id, quorum->raft.address,
					    RAFT_VOTER);

	if (!status)
		status = write(&quorum->raft, &configuration);
	raft_configuration_close(&configuration);
	return status ? report(quorum->io.errmsg, status, error) : 0;
}

static int start(struct quorum *quorum, bool found, struct error *error)
{
	if (found && stand_alone(quorum, raft_bootstrap, error))
		return -EIO;

	int status = raft_start(&quorum->raft);

	if (status)
		return report(quorum->raft.errmsg, status, error);
	quorum->started = true;
	/* The only voter elects itself as it starts. */
	if (quorum->options.settings->voter_count > 1 || raft_state(&quorum->raft) == RAFT_LEADER)
		return 0;
	if (quorum->raft.configuration.n > 1)
		return error_set(
			error, -EINVAL,
			"it is that of a quorum of several; list them in controller.quorum.voters, "
			"or if they are lost, run 'millrace cluster recover'");
	return error_set(error, -EINVAL,
			 "it was written in another folder; put back this folder's own");
}

void quorum_decide(struct quorum *quorum, bool found)
{
	if (start(quorum, found, &quorum->failure))
		quorum_fail(quorum);
	quorum_wake(quorum);
}

static void on_closed(struct raft *raft)
{
	CONTAINER_OF(raft, struct quorum, raft)->closed = true;
}

static void close_log(struct quorum *quorum)
{
	quorum->closing = true;
	encoder_flush(quorum);
	raft_close(&quorum->raft, on_closed);
	while (!quorum->closed || quorum->encoder.working)
		uv_run(quorum->options.loop, UV_RUN_ONCE);
	raft_uv_close(&quorum->io);
}

static int open_log(struct quorum *quorum, struct error *error)
{
	const struct quorum_options *options = &quorum->options;
	bool is_new = !log_folder_has_entries(options->path),
	     alone = options->settings->voter_count == 1;
	bool may_found = is_new && !options->must_exist &&
			 options->settings->voters[0].id == options->settings->node_id;

	if (is_new && alone && options->must_exist)
		return error_set(
			error, -ENOENT,
			"it is missing, though the data folders belong to a cluster; put it back, "
			"or correct metadata.log.dir or controller.quorum.voters");
	if ((is_new && log_folder_prepare(options->path, error)) || prepare(quorum, error))
		return -EIO;
	if (may_found && !alone)
		return 0;

	int result = start(quorum, may_found, error);

	if (result)
		close_log(quorum);
	return result;
}

static struct quorum *quorum_create(const struct quorum_options *options)
{
	struct quorum *quorum = must_allocate(1, sizeof(*quorum));

	quorum->options = *options;
	quorum->options.path = must_copy_text(options->path);
	if (!options->snapshot_entries)
		quorum->options.snapshot_entries = SNAPSHOT_ENTRIES;
	return quorum;
}

static void quorum_free(struct quorum *quorum)
{
	free((void *)quorum->options.path);
	free(quorum);
}

int quorum_open(struct quorum **opened, const struct quorum_options *options, struct error *error)
{
	struct quorum *quorum = quorum_create(options);
	int result = open_log(quorum, error);

	if (result) {
		quorum_free(quorum);
		return error_wrap(error, result, "the metadata log in %s", options->path);
	}
	*opened = quorum;
	return 0;
}

void quorum_close(struct quorum *quorum)
{
	close_log(quorum);
	quorum_free(quorum);
}

int quorum_recover(const struct quorum_options *options, struct error *error)
{
	if (!log_folder_has_entries(options->path))
		return error_set(
			error, -ENOENT,
			"%s holds no metadata log; run this on a voter that has kept its folder",
			options->path);

	struct quorum *quorum = quorum_create(options);
	int result = prepare(quorum, error);

	if (!result) {
		result = log_folder_mark(options->path, MARK_RECOVERED, error);
		if (!result)
			result = stand_alone(quorum, raft_recover, error);
		close_log(quorum);
	}
	quorum_free(quorum);
	return result ? error_wrap(error, result, "the metadata log in %s", options->path) : 0;
}
