/* Writes, answers and markers in every order that matters, with the log and the asking faked. */
#include "dataplane/coordinator/coordinators.h"
#include "dataplane/partition/partition.h"
#include "dataplane/txn/inquiry.h"
#include "tests/unit/unit.h"

#define PRODUCER 7
#define WAITS INT16_MAX
#define WRITES_MAX 8

struct write {
	struct append append;
	struct entrant entrant;
	int16_t result;
};

static struct {
	struct txn_agent agent;
	struct partition_table table;
	struct partition partition;
	struct log_producer producer; /* the log knows it once it has an epoch */
	struct admission *asked;
	unsigned inquiries;
	struct write writes[WRITES_MAX];
	size_t write_count;
	int32_t appended[WRITES_MAX]; /* sequences */
	size_t appended_count;
} rig;

bool log_find_producer(const struct log *log UNUSED, int64_t id, struct log_producer *producer)
{
	*producer = rig.producer;
	return id == PRODUCER && rig.producer.epoch >= 0;
}

void coordinator_foresee_producer(const struct partition *partition UNUSED,
				  struct log_producer *producer UNUSED)
{
	fail();
}

struct partition *partition_table_find(const struct partition_table *table UNUSED,
				       const struct partition_key *key UNUSED)
{
	return &rig.partition;
}

bool inquiry_add(struct txn_agent *agent UNUSED, struct admission *admission)
{
	rig.asked = admission;
	rig.inquiries++;
	return true;
}

void visit_finish(struct visit *visit, int16_t error)
{
	CONTAINER_OF(visit, struct write, append.visit)->result = error;
}

void append_run(struct visit *visit, struct partition *partition)
{
	const struct entrant *entrant = &CONTAINER_OF(visit, struct write, append.visit)->entrant;

	if (!list_empty(&partition->blocked)) {
		list_append(&partition->blocked, &visit->link);
		return;
	}
	rig.appended[rig.appended_count++] = entrant->sequence;
	rig.producer.epoch = entrant->epoch;
	rig.producer.transaction_offset = 0;
	visit_finish(visit, KAFKA_NONE);
}

bool append_try(struct append *append, struct partition_table *home UNUSED)
{
	append_run(&append->visit, &rig.partition);
	return true;
}

static int set_up(void **state UNUSED)
{
	memset(&rig, 0, sizeof(rig));
	heap_init(&rig.agent.admission_heap, 64 * KIB);
	list_init(&rig.agent.idle_admissions);
	list_init(&rig.partition.blocked);
	rig.table.txn_agent = &rig.agent;
	rig.partition.table = &rig.table;
	rig.partition.state = PARTITION_OPEN;
	rig.producer = (struct log_producer){
		.epoch = NO_PRODUCER_EPOCH, .coordinator_epoch = -1, .transaction_offset = -1};
	return 0;
}

static int tear_down(void **state UNUSED)
{
	while (admission_forget_oldest(&rig.agent))
		continue;
	assert_int_equal(rig.agent.admission_heap.used, 0);
	hash_table_destroy(&rig.agent.admissions);
	heap_trim(&rig.agent.admission_heap);
	return 0;
}

static struct write *write_as(int64_t producer_id, int32_t sequence)
{
	struct write *write = &rig.writes[rig.write_count++ % WRITES_MAX];

	*write = (struct write){.entrant = {.visit = &write->append.visit,
					    .transactional_id = SLICE("id"),
					    .producer_id = producer_id,
					    .sequence = sequence},
				.result = WAITS};
	if (!list_empty(&rig.partition.blocked) ||
	    !admission_append_try(&write->entrant, &write->append, &rig.table))
		admission_append(&write->entrant, &write->append, &rig.partition);
	return write;
}

static struct write *write_batch(int32_t sequence)
{
	return write_as(PRODUCER, sequence);
}

static void arrive_again(struct list *visits)
{
	struct list taken;

	list_init(&taken);
	list_move_all(&taken, visits);
	for (struct link *link; (link = list_pop(&taken));) {
		struct write *write = CONTAINER_OF(link, struct write, append.visit.link);

		admission_append(&write->entrant, &write->append, &rig.partition);
	}
}

static void answer(int16_t error, int32_t coordinator_epoch, uint64_t serial)
{
	struct list resumed;

	list_init(&resumed);
	admission_answered(&rig.agent, rig.asked, error, (struct stamp){coordinator_epoch, serial},
			   &resumed);
	arrive_again(&resumed);
}

/* By the old protocol, where only the stamp tells one transaction from the next. */
static int16_t mark(int32_t coordinator_epoch, uint64_t serial)
{
	const struct mark_request marker = {
		.producer_id = PRODUCER, .coordinator_epoch = coordinator_epoch, .serial = serial};
	int16_t error = admission_judge_marker(&marker, &rig.partition);

	if (!error)
		rig.producer = (struct log_producer){.coordinator_epoch = coordinator_epoch,
						     .transaction_offset = -1};
	return error;
}

static void test_only_the_first_write_asks(void **state UNUSED)
{
	write_batch(0);
	write_batch(1);
	assert_int_equal(rig.appended_count, 0);
	answer(KAFKA_NONE, 0, 10);
	write_batch(2);
	assert_int_equal(rig.inquiries, 1);
	assert_memory_equal(rig.appended, ((int32_t[]){0, 1, 2}), 3 * sizeof(int32_t));
}

static void test_a_yes_that_its_marker_overtook_admits_nothing(void **state UNUSED)
{
	struct write *late = write_batch(0);

	assert_int_equal(mark(0, 10), KAFKA_NONE);
	answer(KAFKA_NONE, 0, 10);
	assert_int_equal(late->result, WAITS);
	answer(KAFKA_TRANSACTION_ABORTABLE, 0, 0);
	assert_int_equal(late->result, KAFKA_TRANSACTION_ABORTABLE);
}

static void test_the_marker_of_the_transaction_before_costs_no_second_question(void **state UNUSED)
{
	struct write *early = write_batch(0);

	assert_int_equal(mark(0, 10), KAFKA_NONE);
	answer(KAFKA_NONE, 0, 11);
	assert_int_equal(early->result, KAFKA_NONE);
}

static void test_a_resent_marker_does_not_end_the_next_transaction(void **state UNUSED)
{
	write_batch(0);
	answer(KAFKA_NONE, 1, 11);
	assert_int_equal(mark(1, 10), KAFKA_INVALID_PRODUCER_EPOCH);
	assert_int_equal(mark(0, 99), KAFKA_INVALID_PRODUCER_EPOCH);
	assert_int_equal(mark(2, 1), KAFKA_NONE);
	assert_int_equal(mark(1, 11), KAFKA_TRANSACTION_COORDINATOR_FENCED);
}

static void test_a_replaced_coordinators_yes_admits_nothing(void **state UNUSED)
{
	assert_int_equal(mark(2, 1), KAFKA_NONE);

	struct write *late = write_batch(0);

	answer(KAFKA_NONE, 1, 10);
	assert_true(entrant_refusal_passes(late->result));
}

static void test_a_yes_does_not_outlast_the_leader_epoch(void **state UNUSED)
{
	struct write *write = write_batch(0);

	rig.partition.leader_epoch += 2;
	answer(KAFKA_NONE, 0, 10);
	assert_int_equal(write->result, WAITS);
	answer(KAFKA_NONE, 0, 10);
	assert_int_equal(write->result, KAFKA_NONE);
}

static void test_a_write_that_waits_for_room_is_judged_when_it_has_some(void **state UNUSED)
{
	struct link marker_ahead;

	write_batch(0);
	answer(KAFKA_NONE, 0, 10);
	list_append(&rig.partition.blocked, &marker_ahead);

	struct write *behind = write_batch(1);

	link_remove(&marker_ahead);
	assert_int_equal(mark(0, 10), KAFKA_NONE);
	arrive_again(&rig.partition.blocked);
	answer(KAFKA_TRANSACTION_ABORTABLE, 0, 0);
	assert_int_equal(behind->result, KAFKA_TRANSACTION_ABORTABLE);
}

static void test_waiting_for_room_keeps_the_order_and_the_yes(void **state UNUSED)
{
	struct link other;

	write_batch(0);
	list_append(&rig.partition.blocked, &other);
	write_batch(1);
	answer(KAFKA_NONE, 0, 10);
	write_batch(2);
	link_remove(&other);
	arrive_again(&rig.partition.blocked);
	assert_int_equal(rig.inquiries, 1);
	assert_memory_equal(rig.appended, ((int32_t[]){0, 1, 2}), 3 * sizeof(int32_t));
}

static void test_strangers_do_not_use_up_the_memory(void **state UNUSED)
{
	for (int64_t id = 100; id < 5000; id++) {
		struct write *write = write_as(id, 0);

		answer(KAFKA_INVALID_PRODUCER_ID_MAPPING, 0, 0);
		assert_int_equal(write->result, KAFKA_INVALID_PRODUCER_ID_MAPPING);
	}
	assert_true(rig.agent.admissions.count < 1000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_only_the_first_write_asks),
		TEST(test_a_yes_that_its_marker_overtook_admits_nothing),
		TEST(test_the_marker_of_the_transaction_before_costs_no_second_question),
		TEST(test_a_resent_marker_does_not_end_the_next_transaction),
		TEST(test_a_replaced_coordinators_yes_admits_nothing),
		TEST(test_a_yes_does_not_outlast_the_leader_epoch),
		TEST(test_a_write_that_waits_for_room_is_judged_when_it_has_some),
		TEST(test_waiting_for_room_keeps_the_order_and_the_yes),
		TEST(test_strangers_do_not_use_up_the_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
