#include "dataplane/partition/offsets.h"

#include "dataplane/partition/replication/leader.h"
#include "dataplane/partition/watch.h"

static void set_found(struct log_search *search, int64_t offset, int32_t leader_epoch)
{
	search->found_offset = offset;
	search->found_timestamp = NO_TIMESTAMP;
	search->found_leader_epoch = leader_epoch;
}

static void search_done(struct log_op *op, int result)
{
	struct offset_lookup *lookup = CONTAINER_OF(op, struct offset_lookup, search.op);

	if (result < 0 || lookup->search.found_offset >= lookup->visible_end)
		set_found(&lookup->search, -1, NO_LEADER_EPOCH);
	visit_finish(&lookup->visit, visit_error_of(result));
}

static void look_up(struct visit *visit, struct partition *partition)
{
	struct offset_lookup *lookup = CONTAINER_OF(visit, struct offset_lookup, visit);
	struct partition_view view = partition_view_of(partition->offsets);
	struct log_search *search = &lookup->search;

	lookup->visible_end = partition_view_end(&view, lookup->read_committed);
	/* KIP-207: a new leader does not yet know all that was committed, and must not go back. */
	if (view.committed < partition->epoch_start && search->timestamp != OFFSET_EARLIEST &&
	    search->timestamp != OFFSET_EARLIEST_LOCAL) {
		visit_finish(visit, KAFKA_OFFSET_NOT_AVAILABLE);
		return;
	}
	if (search->timestamp >= 0 || search->timestamp == OFFSET_MAX_TIMESTAMP) {
		int result = log_search(partition->log, search);

		if (result != LOG_PENDING)
			search_done(&search->op, result);
		return;
	}
	/* Every record is local, so the queries about tiered storage find nothing. */
	if (search->timestamp == OFFSET_LATEST)
		set_found(search, lookup->visible_end, partition->leader_epoch);
	else if (search->timestamp == OFFSET_EARLIEST || search->timestamp == OFFSET_EARLIEST_LOCAL)
		set_found(search, view.start, log_epoch_at(partition->log, view.start));
	visit_finish(visit, KAFKA_NONE);
}

void offset_lookup_start(struct offset_lookup *lookup, struct partition_table *home)
{
	lookup->search.op = (struct log_op){.done = search_done};
	set_found(&lookup->search, -1, NO_LEADER_EPOCH);
	visit_start(&lookup->visit, home, look_up);
}

static void start_advanced(struct log_op *op, int result)
{
	struct record_deletion *deletion = CONTAINER_OF(op, struct record_deletion, op);
	struct partition *partition =
		partition_table_find(deletion->visit.owner, &deletion->visit.key);

	if (result != 0) {
		visit_finish(&deletion->visit, visit_error_of(result));
	} else if (!partition || partition->state != PARTITION_OPEN || !partition->leading) {
		visit_finish(&deletion->visit, KAFKA_NOT_LEADER_OR_FOLLOWER);
	} else {
		deletion->offset = partition->offsets->start;
		partition_await_replicas(partition, &partition->deletions, &deletion->visit);
		partition_advance(partition);
	}
}

void deletions_acknowledge(struct partition *partition)
{
	list_for_each(link, &partition->deletions) {
		struct record_deletion *deletion =
			CONTAINER_OF(link, struct record_deletion, visit.link);

		if (partition->leadership &&
		    !leadership_all_start_at(partition->leadership, deletion->offset))
			break;
		link_remove(link);
		visit_finish(&deletion->visit, KAFKA_NONE);
	}
}

static void delete_records(struct visit *visit, struct partition *partition)
{
	struct record_deletion *deletion = CONTAINER_OF(visit, struct record_deletion, visit);

	if (deletion->offset == DELETE_ALL_COMMITTED)
		deletion->offset = partition->offsets->committed;
	if (deletion->offset < 0 || deletion->offset > partition->offsets->committed) {
		visit_finish(visit, KAFKA_OFFSET_OUT_OF_RANGE);
		return;
	}
	int result = log_advance_start(partition->log, deletion->offset, &deletion->op);
	if (result != LOG_PENDING)
		start_advanced(&deletion->op, result);
}

void record_deletion_start(struct record_deletion *deletion, struct partition_table *home)
{
	deletion->op = (struct log_op){.done = start_advanced};
	deletion->visit.leader_epoch = NO_LEADER_EPOCH;
	visit_start(&deletion->visit, home, delete_records);
}

static void find_epoch_end(struct visit *visit, struct partition *partition)
{
	struct epoch_lookup *lookup = CONTAINER_OF(visit, struct epoch_lookup, visit);

	lookup->end = log_epoch_end(partition->log, lookup->epoch);
	visit_finish(visit, KAFKA_NONE);
}

void epoch_lookup_start(struct epoch_lookup *lookup, struct partition_table *home)
{
	lookup->end = (struct log_epoch){NO_LEADER_EPOCH, -1};
	visit_start(&lookup->visit, home, find_epoch_end);
}
