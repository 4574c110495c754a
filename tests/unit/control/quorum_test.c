/* The log on a real disk, driving a machine that counts: entry N starts with the number N. */
#include "control/quorum/quorum.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "tests/unit/control/fixture.h"

static const struct settings alone = {.voter_count = 1};
static struct scratch scratch;
static uv_loop_t loop;
static struct quorum *quorum;
static struct quorum_options options;
static struct error failure;

static struct counter {
	uint64_t count, refuse_at;
	unsigned applied, restored, snapshots;
} counter;

static int apply(void *context UNUSED, struct slice entry, struct error *error)
{
	if (load_be64(entry.data) == counter.refuse_at)
		return error_set(error, -EINVAL, "refused");
	ASSERT(load_be64(entry.data) == ++counter.count && entry.size % 8 == 3);
	counter.applied++;
	return 0;
}

static int restore(void *context UNUSED, struct slice snapshot, struct error *error UNUSED)
{
	ASSERT(snapshot.size == 9);
	counter.count = load_be64(snapshot.data);
	counter.restored++;
	return 0;
}

/* A test holds this to keep a snapshot from being encoded. */
static pthread_mutex_t encoding = PTHREAD_MUTEX_INITIALIZER;

static const void *retain(void *context UNUSED)
{
	uint8_t *bytes = must_allocate(9, 1);

	store_be64(bytes, counter.count);
	counter.snapshots++;
	return bytes;
}

static struct slice encode(const void *state)
{
	pthread_mutex_lock(&encoding);
	pthread_mutex_unlock(&encoding);
	return (struct slice){memcpy(must_allocate(9, 1), state, 9), 9};
}

static void release(const void *state)
{
	free((void *)state);
}

static void wake(void *owner UNUSED)
{
	uv_stop(&loop);
}

static struct quorum_state settle(void)
{
	struct quorum_state state;

	while (state = quorum_poll(quorum),
	       !state.fatal && (!state.leading_term || state.proposing))
		uv_run(&loop, UV_RUN_ONCE);
	return state;
}

static void close_log(void)
{
	if (quorum)
		quorum_close(quorum);
	quorum = NULL;
}

static int reopen(void)
{
	close_log();
	counter = (struct counter){.refuse_at = counter.refuse_at};

	int result = quorum_open(&quorum, &options, &failure);

	if (!result)
		settle();
	return result;
}

static void append(unsigned count, size_t size)
{
	uint8_t *entry = must_allocate(size + 3, 1);

	while (count--) {
		store_be64(entry, counter.count + 1);
		quorum_propose(quorum, (struct slice){entry, size + 3});
		ASSERT(!settle().fatal);
	}
	free(entry);
}

static int set_up(void **state UNUSED)
{
	scratch = scratch_create();
	counter = (struct counter){0};
	options = (struct quorum_options){
		.loop = &loop,
		.settings = &alone,
		.path = scratch.path,
		.folder_id = uuid_random(),
		.machine = {NULL, apply, restore, retain, encode, release},
		.wake = wake,
	};
	return uv_loop_init(&loop);
}

static int tear_down(void **state UNUSED)
{
	close_log();
	scratch_remove(scratch.path);
	uv_run(&loop, UV_RUN_NOWAIT);
	uv_run(&loop, UV_RUN_DEFAULT);
	return uv_loop_close(&loop);
}

static void test_a_restart_replays_every_entry(void **state UNUSED)
{
	for (uint64_t total = 0; total <= 9; total += 3) {
		assert_int_equal(reopen(), 0);
		assert_int_equal(counter.applied, total);
		append(3, 8);
		options.must_exist = true;
	}
}

static void test_a_snapshot_stands_for_old_entries(void **state UNUSED)
{
	options.snapshot_entries = 16;
	assert_int_equal(reopen(), 0);
	append(300, 8);
	assert_int_equal(reopen(), 0);
	assert_int_equal(counter.count, 300);
	assert_int_equal(counter.restored, 1);
	assert_true(counter.applied < 150);
}

static void test_the_log_goes_on_while_a_snapshot_is_encoded(void **state UNUSED)
{
	options.snapshot_entries = 16;
	assert_int_equal(reopen(), 0);
	pthread_mutex_lock(&encoding);
	append(50, 8);
	pthread_mutex_unlock(&encoding);
	assert_int_equal(counter.snapshots, 1);
	assert_int_equal(reopen(), 0);
	assert_int_equal(counter.count, 50);
}

static void test_large_entries_bring_a_snapshot_early(void **state UNUSED)
{
	assert_int_equal(reopen(), 0);
	append(1, 3 * MIB);
	assert_int_equal(counter.snapshots, 0);
	append(1, 3 * MIB);
	append(3, 8);
	assert_int_equal(counter.snapshots, 1);
	assert_int_equal(reopen(), 0);
	assert_int_equal(counter.count, 5);
}

static void test_an_entry_that_fails_stops_the_log_and_loses_nothing(void **state UNUSED)
{
	assert_int_equal(reopen(), 0);
	append(10, 8);
	counter.refuse_at = 4;
	options.snapshot_entries = 2;
	assert_int_equal(reopen(), 0);
	assert_mentions(slice_of(settle().fatal->text), "refused");
	assert_int_equal(counter.count, 3);
	counter.refuse_at = 0;
	assert_int_equal(reopen(), 0);
	assert_int_equal(counter.count, 10);
}

static void test_a_missing_or_foreign_log_is_refused(void **state UNUSED)
{
	options.must_exist = true;
	assert_int_not_equal(reopen(), 0);
	assert_mentions(slice_of(failure.text), "missing");
	options.must_exist = false;
	assert_int_equal(reopen(), 0);
	options.folder_id = uuid_random();
	assert_int_not_equal(reopen(), 0);
	assert_mentions(slice_of(failure.text), "another folder");
}

static void test_a_damaged_segment_is_refused(void **state UNUSED)
{
	char pattern[128];
	glob_t found;

	assert_int_equal(reopen(), 0);
	append(5, 64);
	close_log();
	snprintf(pattern, sizeof(pattern), "%s/0*2-*", scratch.path);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);

	int file = open(found.gl_pathv[0], O_WRONLY);

	assert_int_equal(pwrite(file, "damage", 6, 200), 6);
	close(file);
	globfree(&found);
	assert_int_not_equal(reopen(), 0);
	assert_mentions(slice_of(failure.text), scratch.path);
}

/* Writes each count that has been applied, until it is killed. */
static _Noreturn void append_for_ever(int reports)
{
	ASSERT(uv_loop_init(&loop) == 0 && reopen() == 0);
	for (;;) {
		ASSERT(write(reports, &counter.count, sizeof(counter.count)) > 0);
		append(1, 8);
	}
}

/* It forks, so it comes first, while libuv has no threads. */
static void test_a_killed_process_keeps_what_it_applied(void **state UNUSED)
{
	uint64_t applied = 0, count;

	options.snapshot_entries = 8;
	for (unsigned round = 0; round < 12; round++) {
		int ends[2], status;

		assert_int_equal(pipe(ends), 0);

		pid_t child = fork();

		if (!child)
			append_for_ever(ends[1]);
		close(ends[1]);
		for (unsigned reports = 0; read(ends[0], &count, sizeof(count)) > 0;
		     applied = count) {
			assert_true(count >= applied);
			if (reports++ == 3 * round)
				kill(child, SIGKILL);
		}
		close(ends[0]);
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	}
	assert_int_equal(reopen(), 0);
	assert_in_range(counter.count, applied, applied + 1);
}

#define LOG_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		LOG_TEST(test_a_killed_process_keeps_what_it_applied),
		LOG_TEST(test_a_restart_replays_every_entry),
		LOG_TEST(test_a_snapshot_stands_for_old_entries),
		LOG_TEST(test_the_log_goes_on_while_a_snapshot_is_encoded),
		LOG_TEST(test_large_entries_bring_a_snapshot_early),
		LOG_TEST(test_an_entry_that_fails_stops_the_log_and_loses_nothing),
		LOG_TEST(test_a_missing_or_foreign_log_is_refused),
		LOG_TEST(test_a_damaged_segment_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
