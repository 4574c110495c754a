/* The kernel's side of the disk interface, with a broker's own sizes. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "storage/disk/io.h"
#include "tests/unit/storage/fixture.h"

static char folder[PATH_MAX / 8];

static void use_real_disk(struct fixture *fixture)
{
	rig_destroy(fixture->rig);
	fixture->rig = rig_create_real(folder);
	fixture->owner = owner_of(fixture->rig, "topic", 1);
	fixture->owner.config.segment_bytes = 4 * MIB;
}

static int set_up(void **state)
{
	const char *base = getenv("TMPDIR");

	snprintf(folder, sizeof(folder), "%s/millrace-storage-XXXXXX", base ? base : "/tmp");
	return mkdtemp(folder) ? fixture_set_up(state) : -1;
}

static int tear_down(void **state)
{
	int result = fixture_tear_down(state);
	struct blocking_io io;
	struct error error;

	if (blocking_io_begin(&io, NULL, &error) < 0)
		return -1;
	result |= io_remove_tree(&io.task, folder);
	blocking_io_end(&io);
	return result;
}

static void test_small_and_bulk_batches_survive_a_stop(void **state)
{
	struct fixture *fixture = *state;

	use_real_disk(fixture);
	boot(fixture);
	fill(&fixture->owner, 1000, 100);
	fill(&fixture->owner, 40, 250000);
	assert_true(rig_counters(fixture->rig)->bulk_bytes > 9000000);
	restart_cleanly(fixture);
	assert_true(folders_stopped_cleanly(fixture->rig->folders));
	assert_int_equal(fixture->owner.offsets->end, 1040);
	assert_filled(&fixture->owner, 0, 1000, 100);
	assert_filled(&fixture->owner, 1000, 1040, 250000);
}

static void test_a_stop_leaves_only_whole_batches_in_the_file(void **state)
{
	struct fixture *fixture = *state;
	struct path path = path_join(folder, "topic-0/00000000000000000000.log");
	struct stat status;

	use_real_disk(fixture);
	boot(fixture);
	fill(&fixture->owner, 3, 100001);

	uint64_t size = log_usage(fixture->owner.log).bytes;
	assert_true(rig_stop(fixture->rig));
	assert_int_equal(stat(path.text, &status), 0);
	assert_int_equal(status.st_size, size);
}

static void test_acknowledged_batches_survive_a_kill(void **state)
{
	struct fixture *fixture = *state;
	int status;
	pid_t child = fork();

	use_real_disk(fixture);
	if (child == 0) {
		boot(fixture);
		fill(&fixture->owner, 30, 250000);
		fill(&fixture->owner, 20000, 100);
		raise(SIGKILL);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	boot(fixture);
	assert_false(folders_stopped_cleanly(fixture->rig->folders));
	assert_int_equal(fixture->owner.offsets->end, 20030);
	assert_filled(&fixture->owner, 0, 30, 250000);
	assert_filled(&fixture->owner, 30, 20030, 100);
}

static void test_a_second_broker_is_locked_out(void **state)
{
	struct fixture *fixture = *state;
	struct folders *second;
	struct error error;

	use_real_disk(fixture);
	boot(fixture);
	assert_int_equal(folders_open(&second, &fixture->rig->options, &error), -EINVAL);
	assert_non_null(strstr(error.text, "is locked by another process"));
}

static void test_deleting_a_log_removes_its_files(void **state)
{
	struct fixture *fixture = *state;

	use_real_disk(fixture);
	boot(fixture);
	fill(&fixture->owner, 20, 250000);
	owner_delete(&fixture->owner);
	assert_true(rig_stop(fixture->rig));
	assert_int_equal(count_names(fixture->rig, folder, "topic-0"), 0);
	assert_int_equal(count_names(fixture->rig, folder, ".deleted"), 0);
}

#define REAL_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		REAL_TEST(test_small_and_bulk_batches_survive_a_stop),
		REAL_TEST(test_a_stop_leaves_only_whole_batches_in_the_file),
		REAL_TEST(test_acknowledged_batches_survive_a_kill),
		REAL_TEST(test_a_second_broker_is_locked_out),
		REAL_TEST(test_deleting_a_log_removes_its_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
