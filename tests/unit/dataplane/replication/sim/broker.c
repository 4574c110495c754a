#include "tests/unit/dataplane/replication/sim/broker.h"

#include <stdlib.h>

#include "tests/unit/dataplane/replication/sim/quorum.h"
#include "tests/unit/dataplane/replication/sim/wire.h"

#define BURST 64

/* From the control thread to a shard. With no delta, it closes the shard. */
struct errand {
	struct message message;
	struct sim_shard *shard;
	const struct delta *delta;
};

struct sim_broker sim_brokers[SIM_BROKERS];
struct replication_counters sim_totals;

static struct sim_broker *broker_of(struct cluster_link *link)
{
	return CONTAINER_OF(link, struct sim_broker, cluster);
}

static struct transport *route(struct cluster_link *link, const struct endpoint *peer UNUSED)
{
	return &broker_of(link)->transport;
}

static void propose_isr(struct cluster_link *link, const struct isr_proposal *proposal)
{
	if (world.plan.planted != PLANTED_NO_PROPOSALS)
		reports_add_isr(&broker_of(link)->uplink.reports, proposal);
}

static void report_offline(struct cluster_link *link, const struct partition_key *key)
{
	reports_add_offline(&broker_of(link)->uplink.reports, key->topic_id, key->index);
}

static void ignore_delta(struct partition_observer *observer UNUSED,
			 const struct delta *delta UNUSED)
{
}

static void run_errand(struct message *message)
{
	struct errand *errand = CONTAINER_OF(message, struct errand, message);
	struct sim_shard *own = errand->shard;

	if (!errand->delta) {
		partition_table_close(&own->table);
		store_stop(own->shard.store);
		own->closed = true;
		return;
	}
	partition_table_apply(&own->table, errand->delta);
	sim_for_each_broker(other) {
		struct endpoint address = wire_address(other->id);

		replication_set_address(&own->table, other->id, &address);
	}
	if (own->delta)
		delta_release(own->delta);
	own->delta = errand->delta;
}

static void send_errands(struct sim_broker *broker, const struct delta *delta)
{
	struct mailbox *mailbox = mail_system_mailbox(broker->mail, broker->shard_count);

	for (unsigned i = 0; i < broker->shard_count; i++) {
		struct errand *errand = world_allocate(sizeof(*errand));

		*errand = (struct errand){{.handle = run_errand},
					  &broker->shards[i],
					  delta ? delta_retain(delta) : NULL};
		mailbox_send(mailbox, i, &errand->message);
	}
	mailbox_flush(mailbox);
}

void broker_publish(struct sim_broker *broker, const struct delta *delta)
{
	send_errands(broker, delta);
}

void broker_describe_logs(struct sim_broker *broker, struct log_query *query)
{
	broker->query = query;
}

static bool answer_query(struct sim_broker *broker)
{
	struct log_query *query = broker->query;

	for (unsigned i = 0; broker_is_up(broker) && i < broker->shard_count; i++) {
		const struct partition_table *table = &broker->shards[i].table;

		if (table->image != broker->uplink.loader.published ||
		    !partition_table_describe_logs(table, query))
			return false;
	}
	broker->query = NULL;
	query->done(query);
	return true;
}

static void start_shard(struct sim_broker *broker, unsigned index,
			struct partition_table *const *tables)
{
	static struct partition_observer observer = {.applied = ignore_delta};
	struct sim_shard *own = &broker->shards[index];
	struct shard *shard = &own->shard;

	*own = (struct sim_shard){.broker = broker};
	shard->index = index;
	shard->count = broker->shard_count;
	shard->clock = world.clock;
	shard->budget.extract_bytes = world.plan.heap_bytes;
	shard->budget.replication_bytes = world.plan.heap_bytes;
	shard->mailbox = mail_system_mailbox(broker->mail, index);
	shard->store = broker->machine->stores[index];
	timers_init(&shard->timers, world.clock.now_ns);
	list_init(&shard->chores);
	partition_table_init(&own->table, shard, tables, &broker->settings, &broker->cluster);
	own->table.observer = &observer;
}

static void mount_disk(struct sim_broker *broker)
{
	if (broker->wiped && broker->machine)
		rig_destroy(broker->machine);
	if (broker->wiped)
		broker->machine = rig_create(random_next(&world.random));
	broker->wiped = false;

	struct rig *machine = broker->machine;

	machine->options.node_id = broker->id;
	machine->shard_count = broker->shard_count;
	machine->clock = world.clock;
	machine->sim->broken_prefix = NULL;
	machine->sim->skipped =
		world.plan.planted == PLANTED_NO_SYNC ? SYNC_JOURNAL_WRITE : SYNC_NONE;
	timers_init(&machine->timers, world.clock.now_ns);
	if (rig_start(machine) != 0)
		world_fail("broker %d does not start: %s", broker->id, machine->error.text);
	broker->folders = machine->folders;
	ASSERT(broker->folders);
}

static void start(struct sim_broker *broker)
{
	struct partition_table **tables = world_allocate(SIM_SHARDS * sizeof(*tables));
	struct error error;

	broker->state = BROKER_RUNNING;
	broker->shard_count = world.plan.shard_count ?: 1 + (unsigned)roll(SIM_SHARDS);
	broker->slowest_turn_ns = roll_scale(20 * NS_PER_US, MS(1));
	world_trace("broker %d starts, with %u shards", broker->id, broker->shard_count);
	mount_disk(broker);
	ASSERT(mail_system_create(&broker->mail, broker->shard_count + 1, &error) == 0);
	sim_uplink_open(broker);
	broker->cluster = (struct cluster_link){.route = route,
						.propose_isr = propose_isr,
						.report_offline = report_offline,
						.lease_ns = &broker->uplink.member.lease_ns,
						.throttles = &broker->throttles};
	broker->throttles = (struct throttles){0};
	for (unsigned i = 0; i < broker->shard_count; i++) {
		tables[i] = &broker->shards[i].table;
		start_shard(broker, i, tables);
	}
}

static void begin_closing(struct sim_broker *broker)
{
	broker->state = BROKER_CLOSING;
	broker->life++;
	wire_drop_streams(broker);
	sim_uplink_close(broker);
	send_errands(broker, NULL);
}

static bool has_closed(const struct sim_broker *broker)
{
	for (unsigned i = 0; i < broker->shard_count; i++)
		if (!broker->shards[i].closed || !store_stopped(broker->shards[i].shard.store))
			return false;
	return true;
}

static void add_to_totals(const struct replication_counters *counters)
{
	for (size_t i = 0; i < sizeof(*counters) / sizeof(uint64_t); i++)
		((uint64_t *)&sim_totals)[i] += ((const uint64_t *)counters)[i];
}

static void finish_closing(struct sim_broker *broker)
{
	if (broker->visits_out)
		world_fail("broker %d left %u visits unfinished", broker->id, broker->visits_out);
	broker->visits_out = 0;
	for (unsigned i = 0; i < broker->shard_count; i++) {
		struct sim_shard *own = &broker->shards[i];

		if (own->table.replication.heap.used || own->table.extracts.used)
			world_fail("broker %d leaked memory", broker->id);
		add_to_totals(&own->table.replication.counters);
		partition_table_destroy(&own->table);
		if (own->delta)
			delta_release(own->delta);
	}
	sim_uplink_destroy(broker);
	mail_system_destroy(broker->mail);
	broker->machine->sim->frozen = false;
	ASSERT(rig_stop(broker->machine));
	sim_disk_revive(broker->machine->sim);
	broker->state = BROKER_DOWN;
}

void broker_stop(struct sim_broker *broker)
{
	if (broker->state != BROKER_RUNNING)
		return;
	broker->state = BROKER_LEAVING;
	broker->leave_deadline_ns = world.clock.now_ns + MS(SIM_SESSION_MS);
	member_leave(&broker->uplink.member);
	broker_wake(broker);
}

void broker_kill(struct sim_broker *broker, bool cuts_power)
{
	if (broker->state == BROKER_DOWN)
		return;
	if (!broker->machine->sim->dead)
		sim_disk_crash(broker->machine->sim, cuts_power);
	broker->paused_until_ns = broker->disk_stalled_until_ns = 0;
	if (broker_is_up(broker))
		begin_closing(broker);
	broker_wake(broker);
}

static unsigned run_chores(struct shard *shard)
{
	unsigned count = 0;
	struct list due;

	list_init(&due);
	list_move_all(&due, &shard->chores);
	for (struct link *link; (link = list_pop(&due)); count++)
		CONTAINER_OF(link, struct chore, link)->run(CONTAINER_OF(link, struct chore, link));
	return count;
}

/* In the order of the real loop. */
static unsigned turn_shard(struct sim_shard *own)
{
	struct shard *shard = &own->shard;

	if (is_before(own->stalled_until_ns))
		return 1;
	if (one_in(64))
		own->stalled_until_ns = world.clock.now_ns + roll(8 * own->broker->slowest_turn_ns);

	unsigned work = mailbox_drain(shard->mailbox, BURST);

	work += timers_fire(&shard->timers, shard->clock.now_ns, BURST);
	work += store_flush(shard->store);
	work += run_chores(shard);
	return work + mailbox_flush(shard->mailbox);
}

static unsigned turn_disk(struct sim_broker *broker)
{
	struct rig *machine = broker->machine;
	unsigned work = timers_fire(&machine->timers, world.clock.now_ns, BURST);

	machine->sim->frozen = is_before(broker->disk_stalled_until_ns);
	for (uint64_t steps = 1 + roll(6); steps > 0; steps--)
		work += sim_disk_step(machine->sim);
	return work;
}

static bool is_time_to_close(const struct sim_broker *broker)
{
	const struct member *member = &broker->uplink.member;

	return member->failed || (broker->state == BROKER_LEAVING &&
				  (member->has_left || !is_before(broker->leave_deadline_ns)));
}

void broker_turn(struct sim_broker *broker)
{
	if (broker->state == BROKER_DOWN && !is_before(broker->down_until_ns))
		start(broker);
	broker->machine->clock = world.clock;
	for (unsigned i = 0; i < broker->shard_count; i++)
		broker->shards[i].shard.clock = world.clock;

	unsigned work = agenda_run(&broker->agenda);

	if (broker->state == BROKER_DOWN)
		return;
	if (broker_is_up(broker) && is_time_to_close(broker))
		begin_closing(broker);
	if (broker_is_up(broker))
		work += sim_uplink_turn(broker);
	work += turn_disk(broker);
	for (unsigned i = 0; i < broker->shard_count; i++)
		work += turn_shard(&broker->shards[i]);
	work += broker->query && answer_query(broker);

	/* It also looks now and then for the end of a fault. */
	broker->busy_ns = world.clock.now_ns + (work ? roll(broker->slowest_turn_ns) : MS(100));
	if (!work && broker->state == BROKER_CLOSING && has_closed(broker))
		finish_closing(broker);
}

uint64_t broker_wake_ns(const struct sim_broker *broker)
{
	uint64_t next_ns = agenda_next_ns(&broker->agenda);

	if (broker->state == BROKER_DOWN)
		return MIN(next_ns, broker->down_until_ns);
	next_ns = MIN(next_ns, MIN(broker->busy_ns, timers_next_ns(&broker->machine->timers)));
	if (broker_is_up(broker))
		next_ns = MIN(next_ns, timers_next_ns(&broker->uplink.timers));
	for (unsigned i = 0; i < broker->shard_count; i++) {
		const struct sim_shard *own = &broker->shards[i];

		next_ns = MIN(next_ns,
			      MAX(timers_next_ns(&own->shard.timers), own->stalled_until_ns));
	}
	return MAX(next_ns, broker->paused_until_ns);
}

struct sim_shard *broker_listening_shard(struct sim_broker *broker)
{
	struct sim_shard *shard = &broker->shards[roll(broker->shard_count)];

	return broker_is_up(broker) && shard->table.image ? shard : NULL;
}

struct partition *broker_partition(struct sim_broker *broker, int32_t index)
{
	const struct partition_key key = {quorum_topic()->id, index};

	if (!broker_is_up(broker))
		return NULL;

	unsigned owner = partition_shard(&broker->shards[0].table, &key);
	struct partition *partition = partition_table_find(&broker->shards[owner].table, &key);

	return partition && partition->state == PARTITION_OPEN ? partition : NULL;
}

void brokers_begin(void)
{
	sim_for_each_broker(broker) {
		int32_t id = (int32_t)(broker - sim_brokers) + 1;

		*broker = (struct sim_broker){.id = id,
					      .settings = sim_settings(id),
					      .transport.ops = &wire_transport_ops,
					      .has_kernel = one_in(2),
					      .wiped = true};
		list_init(&broker->agenda);
		start(broker);
	}
}

void brokers_end(void)
{
	sim_for_each_broker(broker) {
		broker->down_until_ns = TIMER_NEVER;
		broker_kill(broker, false);
	}
	sim_for_each_broker(broker) {
		for (unsigned turns = 0; broker->state != BROKER_DOWN; turns++) {
			ASSERT(turns < 100000);
			world_pass(MS(1));
		}
	}
	sim_for_each_broker(broker)
		rig_destroy(broker->machine);
}
