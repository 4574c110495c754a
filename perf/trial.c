#include "perf/trial.h"

#include <stdlib.h>

#include "perf/kafka/offsets.h"

#define LEAD_BYTES (4 * MIB)

#define GENERATOR_LIMIT_SHARE 0.9 /* of its time busy */
#define KEPT_UP_SHARE 0.98	  /* of an open loop's rate */

static const struct workload *workload_of(const struct trial *trial)
{
	return &trial->options->workload;
}

static uint64_t record_limit(const struct trial *trial)
{
	const struct workload *workload = workload_of(trial);
	uint64_t limit = trial->record_budget;

	for (uint64_t i = 0; i < workload->consumers && !workload->rate; i++)
		limit = MIN(limit, trial->consumers[i].records + trial->lead_records);
	return limit;
}

static void on_delivered(struct consumer *consumer, uint32_t partition UNUSED, struct slice batch)
{
	struct trial *trial = consumer->owner;

	/* Another client's batch has no stamp. The check will report it. */
	if (batch.size == payload_batch_size(&trial->payload))
		hdr_record(&trial->delivery, trial->cluster->loop->clock.now_ns -
						     payload_stamp_ns(&trial->payload, batch.data));
}

static void on_fetched(struct consumer *consumer)
{
	struct trial *trial = consumer->owner;

	if (trial->producing)
		producers_allow(&trial->producers, record_limit(trial));
}

static bool start_consumers(struct trial *trial)
{
	static const struct consumer_handler handler = {on_delivered, on_fetched};
	const struct workload *workload = workload_of(trial);

	trial->lead_records = MAX(LEAD_BYTES / workload->record_size,
				  2 * workload->connections * workload->in_flight *
					  workload_request_records(workload));
	for (uint64_t i = 0; i < workload->consumers; i++) {
		struct consumer *consumer = &trial->consumers[i];

		consumer_start(consumer, trial->cluster, trial->topic, trial->growth.starts,
			       &handler, trial);
		if (!LOOP_UNTIL(trial->cluster->loop, router_ready(&consumer->router)))
			return false;
	}
	return true;
}

static bool find_backlog(struct trial *trial)
{
	const struct topic *topic = trial->backlog_topic;
	struct growth *backlog = &trial->backlog;

	backlog->starts = offsets_list(trial->cluster, topic, LOG_EDGE_START);
	backlog->ends = offsets_list(trial->cluster, topic, LOG_EDGE_END);
	if (!backlog->starts || !backlog->ends)
		return false;
	if (!memcmp(backlog->starts, backlog->ends, topic->partition_count * sizeof(int64_t)))
		loop_fail(
			trial->cluster->loop,
			"the backlog topic '%s' is empty; fill it with 'millrace-perf bulk --topic "
			"NAME --bytes SIZE'",
			topic->name);
	return !trial->cluster->loop->failed;
}

static bool prepare(struct trial *trial)
{
	const struct workload *workload = workload_of(trial);
	struct loop *loop = trial->cluster->loop;
	uint64_t bytes = trial->options->bytes;
	struct error error;

	trial->record_budget = bytes ? howmany(bytes, workload->record_size) : UINT64_MAX;
	if (payload_init(&trial->payload, &loop->memory, (uint32_t)workload->records,
			 (uint32_t)workload->record_size, &error) < 0) {
		loop_fail(loop, "%s", error.text);
		return false;
	}
	/* This also waits until each leader has opened its log. */
	trial->growth.starts = offsets_list(trial->cluster, trial->topic, LOG_EDGE_END);
	return trial->growth.starts && (!trial->backlog_topic || find_backlog(trial)) &&
	       producers_open(&trial->producers, trial->cluster, trial->topic, workload,
			      &trial->payload) &&
	       start_consumers(trial);
}

/* The counts since `before`, or since the start if that is zeroed. */
static struct tally tally_since(const struct trial *trial, const struct tally *before)
{
	const struct loop *loop = trial->cluster->loop;
	uint64_t delivered = 0;

	for (uint64_t i = 0; i < workload_of(trial)->consumers; i++)
		delivered += trial->consumers[i].records;
	return (struct tally){
		.elapsed_ns = loop->clock.now_ns - before->elapsed_ns,
		.busy_ns = loop->busy_ns - before->busy_ns,
		.requests = trial->producers.acknowledged_requests - before->requests,
		.records = trial->producers.acknowledged_records - before->records,
		.delivered_records = delivered - before->delivered_records,
		.backlog_bytes = trial->backlog_reader.bytes - before->backlog_bytes,
	};
}

static struct tally tally_now(const struct trial *trial)
{
	return tally_since(trial, &(struct tally){0});
}

static bool work_is_done(const struct trial *trial)
{
	return trial->producers.acknowledged_records >= trial->record_budget ||
	       consumer_finished(&trial->backlog_reader);
}

static void keep_interval(struct trial *trial, const struct interval *interval)
{
	struct results *results = &trial->results;

	results->intervals = must_resize(results->intervals, results->interval_count + 1,
					 sizeof(*results->intervals));
	results->intervals[results->interval_count++] = *interval;
	hdr_add(&results->acknowledgement, &trial->producers.latency);
}

static bool run_interval(struct trial *trial, enum phase phase, uint64_t began_ns, uint64_t end_ns)
{
	struct loop *loop = trial->cluster->loop;
	struct hdr *latency = &trial->producers.latency;
	struct tally before = tally_now(trial);

	if (!LOOP_UNTIL(loop, loop->clock.now_ns >= end_ns || work_is_done(trial)))
		return false;

	struct interval interval = {tally_since(trial, &before), hdr_percentile(latency, 50),
				    hdr_percentile(latency, 99), latency->max};
	progress_interval(trial->options->progress, phase, loop->clock.now_ns - began_ns,
			  workload_of(trial), &interval);
	if (phase == PHASE_MEASURING)
		keep_interval(trial, &interval);
	hdr_clear(latency);
	return true;
}

static bool run_phase(struct trial *trial, enum phase phase, uint64_t duration_ns)
{
	uint64_t began_ns = trial->cluster->loop->clock.now_ns;

	progress_phase(trial->options->progress, phase);
	for (uint64_t passed_ns = 0; passed_ns < duration_ns && !work_is_done(trial);) {
		passed_ns = MIN(passed_ns + NS_PER_S, duration_ns);
		if (!run_interval(trial, phase, began_ns, began_ns + passed_ns))
			return false;
	}
	return true;
}

/* Reading whole batches in order is all that is asked: a CRC would slow the reader. */
static void on_backlog(struct consumer *consumer UNUSED, uint32_t partition UNUSED,
		       struct slice batch UNUSED)
{
}

static void start_backlog_reader(struct trial *trial)
{
	static const struct consumer_handler handler = {.batch = on_backlog};

	consumer_start(&trial->backlog_reader, trial->cluster, trial->backlog_topic,
		       trial->backlog.starts, &handler, trial);
	consumer_finish_at(&trial->backlog_reader, trial->backlog.ends);
}

static enum limit find_limit(const struct trial *trial)
{
	const struct tally *tally = &trial->results.tally;
	uint64_t rate = workload_of(trial)->rate;

	if (tally_busy_share(tally) >= GENERATOR_LIMIT_SHARE)
		return LIMIT_GENERATOR;
	if (rate && !trial->backlog_topic &&
	    tally_rate(tally, tally->requests) >= KEPT_UP_SHARE * (double)rate)
		return LIMIT_RATE;
	return LIMIT_BROKER;
}

static bool measure(struct trial *trial)
{
	struct results *results = &trial->results;
	struct tally before = tally_now(trial);

	hdr_clear(&trial->producers.lateness);
	hdr_clear(&trial->delivery);
	if (trial->backlog_topic)
		start_backlog_reader(trial);
	if (!run_phase(trial, PHASE_MEASURING, trial->options->duration_ns ?: UINT64_MAX / 2))
		return false;

	results->tally = tally_since(trial, &before);
	results->limit = find_limit(trial);
	results->lateness = trial->producers.lateness;
	trial->producing = false;
	results->unsent_requests = producers_stop(&trial->producers, before.elapsed_ns);
	consumer_stop(&trial->backlog_reader);
	return true;
}

static bool apply_load(struct trial *trial)
{
	struct loop *loop = trial->cluster->loop;
	struct results *results = &trial->results;
	uint64_t warm_up_ns = trial->options->warm_up_ns;

	loop->spins = trial->options->poll == POLL_BUSY;
	trial->producing = true;
	producers_start(&trial->producers, record_limit(trial));
	if ((warm_up_ns && !run_phase(trial, PHASE_WARMING_UP, warm_up_ns)) || !measure(trial))
		return false;

	/* What was in flight when the time ran out counts too, or a last stall would be missed. */
	progress_phase(trial->options->progress, PHASE_CHECKING);
	LOOP_UNTIL(loop, producers_settled(&trial->producers));
	hdr_add(&results->acknowledgement, &trial->producers.latency);
	results->acknowledged_records = trial->producers.acknowledged_records;
	results->retries = producers_retries(&trial->producers);
	results->broker_count = trial->cluster->broker_count;
	results->replica_count = trial->topic->replica_count;
	results->produce_version = trial->cluster->produce_version;
	results->fetch_version = trial->cluster->fetch_version;
	results->measured = true;
	return !loop->failed;
}

static bool finish_consumers(struct trial *trial)
{
	for (uint64_t i = 0; i < workload_of(trial)->consumers; i++) {
		struct consumer *consumer = &trial->consumers[i];

		consumer_finish_at(consumer, trial->growth.ends);
		if (!LOOP_UNTIL(trial->cluster->loop, consumer_finished(consumer)))
			return false;
		trial->results.retries += consumer->router.retries;
	}
	return true;
}

static bool check(struct trial *trial)
{
	trial->growth.ends = offsets_list(trial->cluster, trial->topic, LOG_EDGE_END);
	return trial->growth.ends && check_growth(&trial->producers, &trial->growth) &&
	       finish_consumers(trial) &&
	       check_read_back(&trial->producers, &trial->growth, trial->options->read_back,
			       &trial->results.read_back_records);
}

bool trial_run(struct trial *trial)
{
	struct loop *loop = trial->cluster->loop;
	uint64_t consumer_count = workload_of(trial)->consumers;

	trial->consumers = must_allocate(consumer_count + 1, sizeof(*trial->consumers));

	bool loaded = prepare(trial) && apply_load(trial);
	loop->spins = false;
	trial->results.check_passed = loaded && check(trial);
	trial->results.check_problem = loop->error;
	trial->results.delivery = trial->delivery;

	producers_destroy(&trial->producers);
	consumer_stop(&trial->backlog_reader);
	for (uint64_t i = 0; i < consumer_count; i++)
		consumer_stop(&trial->consumers[i]);
	return trial->results.check_passed;
}

void trial_destroy(struct trial *trial)
{
	payload_destroy(&trial->payload);
	free(trial->consumers);
	free(trial->growth.starts);
	free(trial->growth.ends);
	free(trial->backlog.starts);
	free(trial->backlog.ends);
	free(trial->results.intervals);
}
