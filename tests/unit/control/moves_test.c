/* Reassignment, operators' elections and throttles. The partition begins on brokers 1, 2 and 3. */
#include "control/metadata/throttles.h"
#include "protocol/messages/alter_partition_reassignments.h"
#include "protocol/messages/create_topics.h"
#include "protocol/messages/elect_leaders.h"
#include "tests/unit/control/fixture.h"

#define IDS(...) \
	((struct broker_ids){(int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}) / 4})
#define assert_ids(ids, ...) assert_true(broker_ids_equal(ids, IDS(__VA_ARGS__)))

static const struct partition_image *partition(void)
{
	return topic_partition(fixture_topic("t"), 0);
}

static void start(const char *setting)
{
	fixture_start("min.insync.replicas=2", setting);
	fixture_add_broker(2, NULL);
	fixture_add_broker(3, NULL);

	struct create_topics_request_assignment assignment = {0, (int32_t[]){1, 2, 3}, 3};
	struct create_topics_request_topic topic = {SLICE("t"), -1, -1, &assignment, 1, NULL, 0};

	fixture_call(&create_topics_api, &(struct create_topics_request){&topic, 1, 0, false});
	fixture_add_broker(4, NULL);
	fixture_add_broker(5, NULL);
}

static int16_t alter(struct alter_partition_reassignments_request_partition item, bool any_factor)
{
	struct alter_partition_reassignments_request_topic topic = {SLICE("t"), &item, 1};
	const struct alter_partition_reassignments_response *response = fixture_call(
		&alter_partition_reassignments_api,
		&(struct alter_partition_reassignments_request){0, any_factor, &topic, 1});

	return response->topics[0].partitions[0].error_code;
}

static void reassign(struct broker_ids to)
{
	assert_int_equal(
		alter((struct alter_partition_reassignments_request_partition){0, IDS_ARRAY(to)},
		      true),
		0);
}

static int16_t cancel(void)
{
	return alter((struct alter_partition_reassignments_request_partition){0, NULL, -1}, true);
}

static void set_isr(struct broker_ids isr)
{
	fixture_set_isr(fixture_topic("t"), 0, isr);
}

static int16_t elect(int8_t type)
{
	struct elect_leaders_request_topic topic = {SLICE("t"), (int32_t[]){0}, 1};
	const struct elect_leaders_response *response = fixture_call(
		&elect_leaders_api, &(struct elect_leaders_request){type, &topic, 1, 0});

	return response->topics[0].partitions[0].error_code;
}

static void test_a_move_ends_when_the_new_replicas_are_in_sync(void **state UNUSED)
{
	start("node.id=1");
	reassign(IDS(4, 5, 3));
	assert_ids(partition()->replicas, 4, 5, 3, 1, 2);
	set_isr(IDS(1, 2, 3, 4));
	assert_int_equal(fixture_topic("t")->moving_count, 1);
	assert_int_equal(partition()->leader_epoch, 0);
	set_isr(IDS(1, 2, 3, 4, 5));
	assert_ids(partition()->replicas, 4, 5, 3);
	assert_ids(partition()->isr, 3, 4, 5);
	assert_int_equal(partition()->leader, 4);
	assert_int_equal(fixture_topic("t")->moving_count, 0);
}

static void test_a_replica_in_sync_stays_until_the_target_can_replace_it(void **state UNUSED)
{
	start("node.id=1");
	set_isr(IDS(1, 3));
	reassign(IDS(1, 2));
	assert_ids(partition()->removing, 3);
	set_isr(IDS(1, 2, 3));
	assert_ids(partition()->replicas, 1, 2);
	assert_int_equal(partition()->leader_epoch, 1);
}

static void test_a_new_order_takes_effect_at_once_and_keeps_the_leader(void **state UNUSED)
{
	start("node.id=1");
	reassign(IDS(3, 2, 1));
	assert_false(partition_is_moving(partition()));
	assert_int_equal(partition()->leader, 1);
	assert_int_equal(elect(0), KAFKA_NONE);
	assert_int_equal(partition()->leader, 3);
	fixture_fence(3);
	assert_int_equal(elect(0), KAFKA_PREFERRED_LEADER_NOT_AVAILABLE);
}

static void test_replicas_being_added_do_not_raise_the_minimum(void **state UNUSED)
{
	start("node.id=1");
	reassign(IDS(1));
	reassign(IDS(1, 2));
	assert_int_equal(partition_min_isr(partition(), 2), 1);
	set_isr(IDS(1, 2));
	assert_int_equal(partition_min_isr(partition(), 2), 2);
}

static void test_the_factor_may_be_held(void **state UNUSED)
{
	start("node.id=1");
	reassign(IDS(4, 2, 3));
	for (int32_t count = 2; count <= 3; count++)
		assert_int_equal(alter(
					 (struct alter_partition_reassignments_request_partition){
						 0, (int32_t[]){5, 2, 3}, count},
					 false),
				 count == 3 ? KAFKA_NONE : KAFKA_INVALID_REPLICATION_FACTOR);
}

static void test_cancelling_goes_back_past_a_change_of_target(void **state UNUSED)
{
	start("node.id=1");
	reassign(IDS(4, 2, 3));
	reassign(IDS(5, 2, 3));
	assert_ids(partition()->replicas, 5, 2, 3, 1);
	assert_int_equal(cancel(), KAFKA_NONE);
	assert_ids(partition()->replicas, 2, 3, 1);
	assert_int_equal(partition()->leader_epoch, 2);
	assert_int_equal(cancel(), KAFKA_NO_REASSIGNMENT_IN_PROGRESS);
}

static void test_cancelling_never_drops_the_only_complete_replica(void **state UNUSED)
{
	for (int unclean = 0; unclean < 2; unclean++) {
		start(unclean ? "unclean.leader.election.enable=true" : "node.id=1");
		reassign(IDS(4, 5));
		set_isr(IDS(1, 4));
		fixture_fence(1);
		assert_int_equal(partition()->leader, 4);
		assert_int_equal(cancel(), unclean ? 0 : KAFKA_INVALID_REPLICA_ASSIGNMENT);
		assert_int_equal(partition()->leader, unclean ? NO_BROKER : 4);
		fixture_stop(NULL);
	}
}

static void test_an_operator_may_elect_uncleanly(void **state UNUSED)
{
	start("node.id=1");
	for (int32_t id = 1; id <= 3; id++)
		fixture_fence(id);
	assert_int_equal(elect(1), KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE);
	fixture_beat(1, 0);
	assert_int_equal(partition()->leader, NO_BROKER);
	assert_int_equal(elect(1), KAFKA_NONE);
	assert_int_equal(partition()->leader, 1);
	assert_int_equal(partition()->eligible.count, 0);
}

static int64_t throttle(int32_t id, enum throttle_side side)
{
	return image_replication_throttle(fixture.image, fixture_topic("t"), 0, id, side);
}

static void test_a_throttle_needs_a_rate_and_a_listed_replica(void **state UNUSED)
{
	start("node.id=1");

	struct proposal proposal = proposal_begin(fixture.image);
	struct slice name = SLICE("leader.replication.throttled.rate");

	proposal_add(&proposal, RECORD_BROKER_CONFIG,
		     &(struct broker_config_record){NO_BROKER, name, SLICE("500")});
	proposal_add(&proposal, RECORD_BROKER_CONFIG,
		     &(struct broker_config_record){2, name, SLICE("700")});
	proposal_add(&proposal, RECORD_TOPIC_CONFIG,
		     &(struct topic_config_record){fixture_topic("t")->id,
						   SLICE("leader.replication.throttled.replicas"),
						   SLICE("0:1,10:3,0:31,0:2")});
	fixture_commit(&proposal);
	assert_int_equal(throttle(1, THROTTLE_LEADER), 500);
	assert_int_equal(throttle(2, THROTTLE_LEADER), 700);
	assert_int_equal(throttle(3, THROTTLE_LEADER), -1);
	assert_int_equal(throttle(1, THROTTLE_FOLLOWER), -1);
}

static void test_a_planned_move_has_its_own_throttle_until_it_ends(void **state UNUSED)
{
	start("node.id=1");

	struct move_request_move moves[] = {
		{fixture_topic("t")->id, 0, IDS_ARRAY(IDS(1, 2, 3)), IDS_ARRAY(IDS(1, 2, 4))},
		{fixture_topic("t")->id, 0, IDS_ARRAY(IDS(1, 2, 3)), IDS_ARRAY(IDS(1, 2, 5))}};

	fixture_call(&move_api,
		     &(struct move_request){.rate = 600, .moves = moves, .move_count = 2});
	assert_ids(partition()->adding, 4);
	assert_int_equal(throttle(1, THROTTLE_LEADER), 600);
	assert_int_equal(throttle(4, THROTTLE_FOLLOWER), 600);
	assert_int_equal(throttle(2, THROTTLE_FOLLOWER), -1);
	set_isr(IDS(1, 2, 3, 4));
	assert_int_equal(throttle(1, THROTTLE_LEADER), -1);
}

static void set_cordon(int32_t id, bool cordoned)
{
	fixture_call(&move_api,
		     &(struct move_request){.cordons = &(struct move_request_cordon){id, cordoned},
					    .cordon_count = 1});
}

static int16_t create(int16_t factor)
{
	struct create_topics_request_topic topic = {SLICE("new"), 10, factor, NULL, 0, NULL, 0};
	const struct create_topics_response *response = fixture_call(
		&create_topics_api, &(struct create_topics_request){&topic, 1, 0, false});

	return response->topics[0].error_code;
}

static size_t replicas_on(const char *topic, int32_t id)
{
	size_t count = 0;

	image_for_each(struct partition_image, at, &fixture_topic(topic)->partitions)
		count += broker_ids_contain(at->replicas, id);
	return count;
}

static void test_a_cordoned_broker_keeps_its_replicas_and_gets_no_more(void **state UNUSED)
{
	start("node.id=1");
	set_cordon(3, true);
	set_cordon(5, true);
	set_cordon(9, true);
	assert_int_equal(create(4), KAFKA_INVALID_REPLICATION_FACTOR);
	assert_int_equal(create(3), KAFKA_NONE);
	assert_int_equal(replicas_on("new", 3) + replicas_on("new", 5), 0);

	struct move_request_move move = {fixture_topic("t")->id, 0, IDS_ARRAY(IDS(1, 2, 3)),
					 IDS_ARRAY(IDS(1, 5, 3))};

	fixture_call(&move_api, &(struct move_request){.moves = &move, .move_count = 1});
	assert_int_equal(
		alter((struct alter_partition_reassignments_request_partition){0, move.to, 3},
		      true),
		KAFKA_INVALID_REPLICA_ASSIGNMENT);
	assert_ids(partition()->replicas, 1, 2, 3);
	reassign(IDS(3, 2, 1));
	set_cordon(5, false);
	reassign(IDS(1, 5, 3));
}

static void test_a_cordon_outlasts_a_restart_and_a_snapshot(void **state UNUSED)
{
	fixture_start();
	fixture_add_broker(2, NULL);
	set_cordon(2, true);
	fixture_create("__consumer_offsets", 4, -1);
	fixture_fence(2);
	fixture_add_broker(2, NULL);
	assert_int_equal(replicas_on("__consumer_offsets", 2), 0);

	struct slice snapshot = snapshot_write(fixture.image);
	const struct image *restored;
	struct error error;

	assert_int_equal(snapshot_read(&fixture.settings, snapshot, &restored, &error), 0);
	assert_true(broker_is_cordoned(restored, 2));
	image_release(restored);
	free((void *)snapshot.data);

	set_cordon(2, false);
	assert_int_equal(replicas_on("__consumer_offsets", 2), 4);
	set_cordon(1, true);
	set_cordon(2, true);
	assert_int_equal(create(1), KAFKA_INVALID_REPLICATION_FACTOR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fixture_test(test_a_move_ends_when_the_new_replicas_are_in_sync),
		fixture_test(test_a_replica_in_sync_stays_until_the_target_can_replace_it),
		fixture_test(test_a_new_order_takes_effect_at_once_and_keeps_the_leader),
		fixture_test(test_replicas_being_added_do_not_raise_the_minimum),
		fixture_test(test_the_factor_may_be_held),
		fixture_test(test_cancelling_goes_back_past_a_change_of_target),
		cmocka_unit_test(test_cancelling_never_drops_the_only_complete_replica),
		fixture_test(test_an_operator_may_elect_uncleanly),
		fixture_test(test_a_throttle_needs_a_rate_and_a_listed_replica),
		fixture_test(test_a_planned_move_has_its_own_throttle_until_it_ends),
		fixture_test(test_a_cordoned_broker_keeps_its_replicas_and_gets_no_more),
		fixture_test(test_a_cordon_outlasts_a_restart_and_a_snapshot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
