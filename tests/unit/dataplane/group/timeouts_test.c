/* What takes too long to wait for end to end, and offsets in transactions. */
#include "dataplane/group/offsets/offsets.h"
#include "tests/unit/dataplane/group/rig.h"

#define DAY_MS INT64_C(86400000)

static const struct join_group_response *joined(const struct answer *answer)
{
	assert_non_null(answer->response);
	return answer->response;
}

static int64_t offset_of(const struct rig *rig, const char *topic)
{
	const struct group *group = group_find(rig->groups, SLICE("g"));
	const struct offset *offset =
		group ? offset_find(group, slice_of(topic), 0, NO_PRODUCER_ID) : NULL;

	return offset ? offset->value.offset : -1;
}

static void test_the_first_rebalance_waits_while_members_come(void **state UNUSED)
{
	struct rig *rig = rig_open();
	struct answer *first = rig_join(rig, "g", SLICE(""), NULL);

	rig_pass(rig, 2900);
	rig_join(rig, "g", SLICE(""), NULL);
	rig_pass(rig, 3000);
	assert_false(first->ended);
	rig_pass(rig, 200);
	assert_int_equal(joined(first)->member_count, 2);
	rig_close(rig);
}

static void test_a_follower_is_released_when_its_leader_never_syncs(void **state UNUSED)
{
	struct rig *rig = rig_open();

	rig_join(rig, "g", SLICE(""), NULL);
	struct answer *follower = rig_join(rig, "g", SLICE(""), NULL);

	rig_pass(rig, 6100);
	struct answer *sync = rig_sync(rig, "g", joined(follower)->member_id);

	rig_pass(rig, 9000);
	assert_false(sync->ended);
	rig_pass(rig, 1000);
	assert_int_equal(sync->refusal, KAFKA_REBALANCE_IN_PROGRESS);
	assert_int_equal(joined(rig_join(rig, "g", joined(follower)->member_id, NULL))->generation,
			 2);
	rig_close(rig);
}

static void test_offsets_are_kept_for_a_week_after_the_last_member(void **state UNUSED)
{
	struct rig *rig = rig_open();

	rig_commit(rig, "g", "a", 0, 5);
	rig_pass(rig, 6 * DAY_MS);
	rig_join(rig, "g", SLICE(""), NULL);
	rig_pass(rig, 7 * DAY_MS - 1000);
	assert_int_equal(offset_of(rig, "a"), 5);
	rig_pass(rig, 700000);
	assert_null(group_find(rig->groups, SLICE("g")));
	rig_close(rig);
}

static void test_a_live_group_loses_only_offsets_that_it_does_not_read(void **state UNUSED)
{
	struct rig *rig = rig_open();
	const struct consumer_group_heartbeat_request join = {
		.group_id = SLICE("g"), .member_id = SLICE("m"), .subscribed_pattern = SLICE("a+")};

	rig_commit(rig, "g", "a", 0, 5);
	rig_commit(rig, "g", "b", 0, 6);
	for (int64_t ms = 0; ms < 8 * DAY_MS; ms += 40000) {
		rig_beat(rig, &join);
		rig_pass(rig, 40000);
	}
	assert_int_equal(offset_of(rig, "a"), 5);
	assert_int_equal(offset_of(rig, "b"), -1);
	rig_pass(rig, 5100);
	assert_int_equal(group_size(group_find(rig->groups, SLICE("g"))), 0);
	rig_close(rig);
}

static void test_a_pending_offset_counts_if_committed_and_still_the_latest(void **state UNUSED)
{
	struct rig *rig = rig_open();

	for (int64_t offset = 0; offset < 3; offset++)
		rig_commit(rig, "g", "a", 0, offset);
	assert_true(groups_machine.replay(rig->groups, &rig->log[0], 7));
	assert_true(groups_machine.replay(rig->groups, &rig->log[1], 8));
	assert_true(groups_machine.replay(rig->groups, &rig->log[0], 9));
	groups_machine.replay_marker(rig->groups, 9, false);
	assert_int_equal(offset_of(rig, "a"), 2);
	groups_machine.replay_marker(rig->groups, 8, true);
	groups_machine.replay_marker(rig->groups, 7, true);
	assert_int_equal(offset_of(rig, "a"), 1);
	assert_int_equal(rig->groups->transactions.count, 0);
	rig_close(rig);
}

static void test_at_the_memory_limit_a_member_that_grows_stays(void **state UNUSED)
{
	static const uint8_t metadata[256 * KIB];
	struct rig *rig = rig_open();
	struct answer *first = rig_join(rig, "g", SLICE(""), NULL);

	rig_pass(rig, 3100);
	struct slice id = joined(first)->member_id, some = {metadata, 16 * KIB};

	rig->memory.limit = MIB;
	rig->memory.charged += MIB;
	assert_int_equal(joined(rig_join(rig, "g", SLICE(""), NULL))->error_code,
			 KAFKA_GROUP_MAX_SIZE_REACHED);
	assert_int_equal(joined(rig_join_with(rig, "g", id, NULL, some))->generation, 2);
	assert_non_null(rig_sync(rig, "g", id)->response);
	assert_int_equal(
		rig_join_with(rig, "g", id, NULL, (struct slice){metadata, sizeof(metadata)})
			->refusal,
		KAFKA_COORDINATOR_NOT_AVAILABLE);
	assert_int_equal(joined(rig_join_with(rig, "g", id, NULL, some))->generation, 3);
	rig->memory.charged -= MIB;
	rig_close(rig);
}

static int16_t beat_error(struct rig *rig, const char *member_id, const char *pattern)
{
	const struct consumer_group_heartbeat_request asked = {
		.group_id = SLICE("g"),
		.member_id = slice_of(member_id),
		.subscribed_pattern = slice_of(pattern),
	};
	const struct consumer_group_heartbeat_response *response = rig_beat(rig, &asked)->response;

	assert_non_null(response);
	return response->error_code;
}

static void test_beyond_the_reserve_a_consumer_is_told_to_try_again(void **state UNUSED)
{
	struct rig *rig = rig_open();

	assert_int_equal(beat_error(rig, "m", "a"), KAFKA_NONE);
	rig->memory.limit = MIB;
	rig->memory.charged += 2 * MIB;
	assert_int_equal(beat_error(rig, "m", "a|b"), KAFKA_COORDINATOR_NOT_AVAILABLE);
	assert_int_equal(beat_error(rig, "new", "a"), KAFKA_GROUP_MAX_SIZE_REACHED);
	assert_int_equal(group_size(group_find(rig->groups, SLICE("g"))), 1);
	rig->memory.charged -= 2 * MIB;
	assert_int_equal(beat_error(rig, "m", "a|b"), KAFKA_NONE);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_first_rebalance_waits_while_members_come),
		cmocka_unit_test(test_a_follower_is_released_when_its_leader_never_syncs),
		cmocka_unit_test(test_offsets_are_kept_for_a_week_after_the_last_member),
		cmocka_unit_test(test_a_live_group_loses_only_offsets_that_it_does_not_read),
		cmocka_unit_test(test_a_pending_offset_counts_if_committed_and_still_the_latest),
		cmocka_unit_test(test_at_the_memory_limit_a_member_that_grows_stays),
		cmocka_unit_test(test_beyond_the_reserve_a_consumer_is_told_to_try_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
