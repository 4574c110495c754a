/* Whose folders they are, where logs go, and what a lost disk takes with it. */
#include <errno.h>

#include "storage/tools/adopt.h"
#include "tests/unit/storage/fixture.h"

static void assert_refused(struct rig *rig, const char *text)
{
	assert_int_equal(rig_start(rig), -EINVAL);
	assert_non_null(strstr(rig->error.text, text));
}

static void use_once(struct fixture *fixture)
{
	boot(fixture);
	fill(&fixture->owner, 3, 100);
	assert_true(rig_stop(fixture->rig));
}

static void test_a_folder_of_kafkas_is_refused_untouched(void **state)
{
	struct rig *rig = ((struct fixture *)*state)->rig;

	put_file(rig, "/a/meta.properties", SLICE("version=1\n"));
	assert_refused(rig, "millrace log import");
	assert_int_equal(count_names(rig, "/a", ""), 1);
}

static void test_another_nodes_folder_is_refused(void **state)
{
	struct fixture *fixture = *state;

	use_once(fixture);
	fixture->rig->options.node_id = 2;
	assert_refused(fixture->rig, "/a belongs to node 1, but node.id is 2");
}

static void test_partitions_need_a_metadata_log_and_a_stamp(void **state)
{
	struct fixture *fixture = *state;

	use_once(fixture);
	remove_path(fixture->rig, "/a/metadata");
	assert_refused(fixture->rig, "there is no metadata log in /a/metadata");
	remove_path(fixture->rig, "/a/millrace.stamp");
	assert_refused(fixture->rig, "but no millrace.stamp");
}

static void test_a_folder_named_twice_is_refused(void **state)
{
	struct rig *rig = ((struct fixture *)*state)->rig;

	rig->paths[1] = "/a/";
	rig->options.path_count = 2;
	assert_refused(rig, "log.dirs names /a twice");
}

static void test_ids_last_and_the_cluster_cannot_change(void **state)
{
	struct fixture *fixture = *state;
	struct rig *rig = fixture->rig;

	rig->options.metadata_path = "/m/deep";
	boot(fixture);
	assert_string_equal(folders_metadata_path(rig->folders), "/m/deep/metadata");
	assert_true(uuid_is_zero(folders_cluster_id(rig->folders)));
	assert_int_equal(folders_set_cluster_id(rig->folders, topic_id_of(5), &rig->error), 0);

	struct uuid id = folders_metadata_id(rig->folders);
	restart_after_power_cut(fixture);
	assert_true(uuid_equal(folders_metadata_id(rig->folders), id));
	assert_true(uuid_equal(folders_cluster_id(rig->folders), topic_id_of(5)));
	assert_int_equal(folders_set_cluster_id(rig->folders, topic_id_of(6), &rig->error),
			 -EINVAL);
}

static void test_a_clean_stop_is_remembered_once(void **state)
{
	struct fixture *fixture = *state;

	boot(fixture);
	assert_false(folders_stopped_cleanly(fixture->rig->folders));
	restart_cleanly(fixture);
	assert_true(folders_stopped_cleanly(fixture->rig->folders));
	restart_after_power_cut(fixture);
	assert_false(folders_stopped_cleanly(fixture->rig->folders));
}

static bool is_first_topic(void *context UNUSED, struct uuid topic_id, int32_t partition UNUSED)
{
	return uuid_equal(topic_id, topic_id_of(1));
}

static void delete_first_topic(struct rig *rig)
{
	store_delete_unwanted(rig->stores[0], is_first_topic, NULL);
	assert_true(store_deleting(rig->stores[0]));
	rig_pass_time(rig, 100);
	assert_false(store_deleting(rig->stores[0]));
}

static void test_another_topics_folder_is_set_aside_until_it_is_unwanted(void **state)
{
	struct fixture *fixture = *state;

	use_once(fixture);
	fixture->owner.name.topic_id = topic_id_of(2);
	boot(fixture);
	assert_int_equal(fixture->owner.offsets->end, 0);
	assert_int_equal(count_names(fixture->rig, "/a", ".stray"), 1);
	delete_first_topic(fixture->rig);
	assert_int_equal(count_names(fixture->rig, "/a", ".stray"), 0);
	assert_int_equal(count_names(fixture->rig, "/a", "topic-0"), 1);
}

static void test_only_unwanted_logs_are_deleted(void **state)
{
	struct fixture *fixture = *state;

	use_once(fixture);
	fixture->owner = owner_of(fixture->rig, "kept", 2);
	use_once(fixture);
	put_file(fixture->rig, "/a/unknown-0/notes", SLICE("mine"));
	assert_int_equal(rig_start(fixture->rig), 0);
	delete_first_topic(fixture->rig);
	assert_int_equal(count_names(fixture->rig, "/a", "topic-0"), 0);
	assert_int_equal(count_names(fixture->rig, "/a", ".deleted"), 0);
	assert_int_equal(count_names(fixture->rig, "/a", "-0"), 2);
}

static void test_a_name_that_is_unsafe_in_a_path_fails(void **state)
{
	struct fixture *fixture = *state;

	fixture->owner.name.topic = "../escape";
	assert_int_equal(rig_start(fixture->rig), 0);
	open_and_wait(&fixture->owner, 0);
	assert_int_equal(fixture->owner.error, -EINVAL);
}

/* The fixture's log is on /a, and the other on /b. */
static void use_two_disks(struct fixture *fixture, struct owner *other)
{
	fixture->rig->options.path_count = 2;
	boot(fixture);
	*other = owner_of(fixture->rig, "other", 2);
	assert_int_equal(log_usage(open_and_wait(other, 0)).folder, 1);
	fill(other, 5, 100);
}

static void test_a_failed_disk_takes_only_its_own_logs(void **state)
{
	struct fixture *fixture = *state;
	struct owner other;

	use_two_disks(fixture, &other);
	fixture->rig->sim->broken_prefix = "/b";
	assert_int_equal(offer_plan(&other, (struct batch_plan){0}, NULL), 0);
	fill(&fixture->owner, 500, 1000);
	assert_int_equal(other.error, -EIO);
	assert_int_equal(other.acknowledged, 5);
	assert_int_equal(offer_plan(&other, (struct batch_plan){0}, NULL), -EIO);
	assert_true(logged_text("the log folder /b is offline"));
	restart_cleanly(fixture);
	assert_filled(&fixture->owner, 0, 500, 1000);
	fixture->rig->sim->broken_prefix = NULL;
	restart_cleanly(fixture);
	open_and_wait(&other, 0);
	assert_filled(&other, 0, 5, 100);
	owner_close(&other);
}

static void test_a_log_on_an_unmounted_disk_does_not_begin_again(void **state)
{
	struct fixture *fixture = *state;
	struct owner fresh = owner_of(fixture->rig, "fresh", 3);
	struct owner other;

	use_two_disks(fixture, &other);
	assert_true(rig_stop(fixture->rig));
	rename_path(fixture->rig, "/b", "/elsewhere");
	boot(fixture);
	open_and_wait(&other, 0);
	assert_int_equal(other.error, -EIO);
	assert_true(store_deleting(fixture->rig->stores[0]));
	fresh.name.is_new = true;
	assert_int_equal(log_usage(open_and_wait(&fresh, 0)).folder, 0);
	assert_true(rig_stop(fixture->rig));

	put_file(fixture->rig, "/b/replaced", SLICE(""));
	boot(fixture);
	open_and_wait(&other, 0);
	assert_int_equal(other.offsets->end, 0);
	owner_close(&other);
}

static void test_a_clean_stop_syncs_what_a_crash_left_in_an_unopened_log(void **state)
{
	struct fixture *fixture = *state;
	struct rig *rig = fixture->rig;
	const char letters[] = "abcdefghijklmnop";

	use_once(fixture);
	assert_int_equal(rig_start(rig), 0);
	rig_crash(rig, false);
	for (const char *letter = letters; *letter; letter++)
		put_file(rig, path_join(LOG_FOLDER, letter).text, slice_of("its name is unsynced"));
	assert_int_equal(rig_start(rig), 0);
	assert_true(rig_stop(rig));
	rig_crash(rig, true);
	assert_int_equal(count_names(rig, LOG_FOLDER, "p"), strlen(letters));
	boot(fixture);
	assert_true(folders_stopped_cleanly(rig->folders));
}

static void test_an_error_in_a_cold_read_takes_the_folder_offline(void **state)
{
	struct fixture *fixture = *state;

	boot(fixture);
	fill(&fixture->owner, 100, 500);
	restart_cleanly(fixture);
	rig_settle(fixture->rig);
	fixture->rig->sim->broken_prefix = FIRST_SEGMENT;
	assert_int_equal(read_result(&fixture->owner, 0), -EIO);
	rig_settle(fixture->rig);
	assert_int_equal(fixture->owner.error, -EIO);
	assert_true(folders_info(fixture->rig->folders, 0).failed);
	assert_true(logged_text("cannot read topic-0"));
}

static void test_undoing_an_import_never_leaves_half_a_partition(void **state)
{
	struct fixture *fixture = *state;
	struct rig *rig = fixture->rig;
	int result = -EIO;

	for (uint64_t steps = 1; result < 0; steps++) {
		struct blocking_io io;

		use_once(fixture);

		size_t names = count_names(rig, LOG_FOLDER, "");
		assert_int_equal(blocking_io_begin(&io, rig->disk, &rig->error), 0);
		rig->sim->steps_left = steps;
		result = adopt_undo(&io.task, "/a", "topic-0");
		blocking_io_end(&io);
		assert_true(result == 0 || rig->sim->dead);
		rig_crash(rig, true);
		if (count_names(rig, "/a", "topic-0"))
			assert_int_equal(count_names(rig, LOG_FOLDER, ""), names);
	}
	assert_int_equal(count_names(rig, "/a", "topic-0"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORAGE_TEST(test_a_folder_of_kafkas_is_refused_untouched),
		STORAGE_TEST(test_another_nodes_folder_is_refused),
		STORAGE_TEST(test_partitions_need_a_metadata_log_and_a_stamp),
		STORAGE_TEST(test_a_folder_named_twice_is_refused),
		STORAGE_TEST(test_ids_last_and_the_cluster_cannot_change),
		STORAGE_TEST(test_a_clean_stop_is_remembered_once),
		STORAGE_TEST(test_another_topics_folder_is_set_aside_until_it_is_unwanted),
		STORAGE_TEST(test_only_unwanted_logs_are_deleted),
		STORAGE_TEST(test_a_name_that_is_unsafe_in_a_path_fails),
		STORAGE_TEST(test_a_failed_disk_takes_only_its_own_logs),
		STORAGE_TEST(test_a_log_on_an_unmounted_disk_does_not_begin_again),
		STORAGE_TEST(test_a_clean_stop_syncs_what_a_crash_left_in_an_unopened_log),
		STORAGE_TEST(test_an_error_in_a_cold_read_takes_the_folder_offline),
		STORAGE_TEST(test_undoing_an_import_never_leaves_half_a_partition),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
