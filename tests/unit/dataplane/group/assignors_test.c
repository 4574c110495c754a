/* The uniform assignor, over every small group. */
#include "dataplane/group/consumer/assignors.h"

#include "tests/unit/unit.h"

#define MEMBERS 7
#define PARTITIONS 20

static void assign(struct plan *plan)
{
	struct heap heap;
	struct arena scratch;

	heap_init(&heap, MIB);
	arena_init(&scratch, &heap, MIB, NULL, 0);
	uniform_assignor.assign(plan, &scratch);
	arena_release(&scratch);
	heap_trim(&heap);
}

static void check_growth(int32_t partitions)
{
	const int32_t only_topic = 0;
	struct plan_member members[MEMBERS];
	int32_t owners[PARTITIONS], before[PARTITIONS];
	struct plan plan = {&(struct plan_topic){partitions, owners}, 1, members, 0};

	memset(owners, 0xff, sizeof(owners));
	for (int32_t newest = 0; newest < MEMBERS; newest++) {
		int32_t loads[MEMBERS] = {0};

		members[plan.member_count++] = (struct plan_member){&only_topic, 1};
		memcpy(before, owners, sizeof(owners));
		assign(&plan);
		for (int32_t i = 0; i < partitions; i++) {
			assert_true(owners[i] == before[i] || owners[i] == newest);
			loads[owners[i]]++;
		}
		assert_int_equal(loads[newest], partitions / plan.member_count);
		for (int32_t i = 0; i < newest; i++)
			assert_in_range(loads[i], loads[newest], loads[newest] + 1);
	}
}

static void test_a_new_member_takes_its_share_and_nothing_else_moves(void **state UNUSED)
{
	for (int32_t partitions = 1; partitions <= PARTITIONS; partitions++)
		check_growth(partitions);
}

static void test_unlike_members_end_where_no_single_move_would_help(void **state UNUSED)
{
	const int32_t topics[] = {0, 1};
	const struct plan_member members[] = {{topics, 1}, {topics, 2}, {topics + 1, 1}};
	int32_t first[] = {1, 1, 1}, second[] = {1, 1, 1}, loads[3] = {0};
	struct plan plan = {(struct plan_topic[]){{3, first}, {3, second}}, 2, members, 3};

	assign(&plan);
	for (int i = 0; i < 3; i++) {
		assert_in_range(first[i], 0, 1);
		assert_in_range(second[i], 1, 2);
		loads[first[i]]++;
		loads[second[i]]++;
	}
	assert_in_range(loads[0], loads[1] - 1, loads[1] + 1);
	assert_in_range(loads[2], loads[1] - 1, loads[1] + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_new_member_takes_its_share_and_nothing_else_moves),
		cmocka_unit_test(test_unlike_members_end_where_no_single_move_would_help),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
