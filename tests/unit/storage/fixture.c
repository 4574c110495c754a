#include "tests/unit/storage/fixture.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/check.h"
#include "storage/segment/names.h"

#define PATIENCE_TURNS 50000000

static int captured, real_stderr;
static int awaited_result;

int fixture_set_up(void **state)
{
	struct fixture *fixture = must_allocate(1, sizeof(*fixture));

	fixture->rig = rig_create(unit_setting("MILLRACE_SEED", 1));
	fixture->owner = owner_of(fixture->rig, "topic", 1);
	*state = fixture;
	captured = memfd_create("stderr", 0);
	real_stderr = dup(STDERR_FILENO);
	return getenv("MILLRACE_VERBOSE") || dup2(captured, STDERR_FILENO) >= 0 ? 0 : -1;
}

int fixture_tear_down(void **state)
{
	struct fixture *fixture = *state;

	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	close(captured);
	if (fixture->rig->sim)
		fixture->rig->sim->frozen = false;

	bool stopped = rig_stop(fixture->rig);
	rig_destroy(fixture->rig);
	free(fixture);
	return stopped ? 0 : -1;
}

bool logged_text(const char *text)
{
	static char all[64 * KIB];
	ssize_t size = pread(captured, all, sizeof(all), 0);

	return size > 0 && memmem(all, size, text, strlen(text));
}

static void turn_patiently(struct rig *rig, unsigned *turns)
{
	assert_true(++*turns < PATIENCE_TURNS);
	rig_turn(rig);
}

struct log *open_and_wait(struct owner *owner, unsigned shard)
{
	owner_open(owner, shard);
	for (unsigned turns = 0; !owner->offsets && !owner->error;)
		turn_patiently(owner->rig, &turns);
	return owner->log;
}

struct log *boot(struct fixture *fixture)
{
	assert_int_equal(rig_start(fixture->rig), 0);
	open_and_wait(&fixture->owner, 0);
	assert_int_equal(fixture->owner.error, 0);
	return fixture->owner.log;
}

struct log *restart_cleanly(struct fixture *fixture)
{
	assert_true(rig_stop(fixture->rig));
	return boot(fixture);
}

struct log *restart_after_power_cut(struct fixture *fixture)
{
	rig_crash(fixture->rig, true);
	return boot(fixture);
}

int offer(struct owner *owner, struct slice batch, struct log_appended *appended)
{
	struct log_appended ignored;
	unsigned turns = 0;
	int result;

	while ((result = log_append(owner->log, batch, MAX(log_latest_epoch(owner->log), 0),
				    appended ? appended : &ignored)) == -EAGAIN)
		for (owner->blocked = true; owner->blocked && !owner->error;)
			turn_patiently(owner->rig, &turns);
	free_batch(batch);
	return result;
}

int offer_plan(struct owner *owner, struct batch_plan plan, struct log_appended *appended)
{
	return offer(owner, make_batch(plan), appended);
}

int64_t time_of(int64_t offset)
{
	return INT64_C(1700000000000) + 10 * offset;
}

static struct slice filler(int64_t offset, size_t value_bytes)
{
	return make_batch((struct batch_plan){
		.value_bytes = value_bytes, .content = offset, .timestamp = time_of(offset)});
}

void commit_all(struct owner *owner)
{
	for (unsigned turns = 0;
	     MIN(owner->acknowledged, owner->offsets->safe) < owner->offsets->end && !owner->error;)
		turn_patiently(owner->rig, &turns);
	assert_int_equal(owner->error, 0);
	log_set_committed(owner->log, owner->offsets->end);
}

void fill(struct owner *owner, unsigned count, size_t value_bytes)
{
	for (unsigned i = 0; i < count; i++) {
		assert_int_equal(offer(owner, filler(owner->offsets->end, value_bytes), NULL), 0);
		if (i % 4 == 3)
			rig_turn(owner->rig);
	}
	commit_all(owner);
}

struct gathering read_from(struct owner *owner, int64_t offset)
{
	struct gathering gathering = {
		.read = {.offset = offset, .end_offset = INT64_MAX, .max_bytes = MIB},
	};

	gather(owner->log, &gathering);
	for (unsigned turns = 0; gathering.result == LOG_PENDING;)
		turn_patiently(owner->rig, &turns);
	return gathering;
}

int read_result(struct owner *owner, int64_t offset)
{
	struct gathering gathering = read_from(owner, offset);

	free(gathering.bytes);
	return gathering.result;
}

static void assert_filler(struct slice batch, int64_t offset, size_t value_bytes)
{
	struct slice expected = filler(offset, value_bytes);

	assert_int_equal(batch_base_offset(batch.data), offset);
	assert_int_equal(batch.size, expected.size);
	assert_true(memcmp(batch.data + BATCH_AT_MAGIC, expected.data + BATCH_AT_MAGIC,
			   batch.size - BATCH_AT_MAGIC) == 0);
	free_batch(expected);
}

void assert_filled(struct owner *owner, int64_t from, int64_t to, size_t value_bytes)
{
	while (from < to) {
		struct gathering gathering = read_from(owner, from);
		struct slice rest = {gathering.bytes, gathering.read.size};

		assert_int_equal(gathering.result, 0);
		assert_true(rest.size > 0);
		for (struct slice batch; from < to && batch_next(&rest, &batch); from++)
			assert_filler(batch, from, value_bytes);
		free(gathering.bytes);
	}
}

static void note_result(struct log_op *op UNUSED, int result)
{
	awaited_result = result;
}

struct log_op *awaiting(struct log_op *op)
{
	op->done = note_result;
	return op;
}

int await(struct rig *rig, int result)
{
	awaited_result = result;
	for (unsigned turns = 0; awaited_result == LOG_PENDING;)
		turn_patiently(rig, &turns);
	return awaited_result;
}

static struct task *begin(struct rig *rig, struct blocking_io *io)
{
	assert_int_equal(blocking_io_begin(io, rig->disk, &rig->error), 0);
	return &io->task;
}

void put_file(struct rig *rig, const char *path, struct slice bytes)
{
	struct blocking_io io;
	struct task *task = begin(rig, &io);
	uint8_t *copy = memcpy(must_allocate(bytes.size + 1, 1), bytes.data, bytes.size);
	struct path folder = path_join(path, "");

	for (char *slash = folder.text; (slash = strchr(slash + 1, '/'))[1];) {
		*slash = '\0';
		assert_int_equal(io_make_folder(task, folder.text), 0);
		*slash = '/';
	}
	assert_int_equal(io_store(task, path, (struct slice){copy, bytes.size}), 0);
	free(copy);
	blocking_io_end(&io);
}

void remove_path(struct rig *rig, const char *path)
{
	struct blocking_io io;

	assert_int_equal(io_remove_tree(begin(rig, &io), path), 0);
	blocking_io_end(&io);
}

void rename_path(struct rig *rig, const char *path, const char *new_path)
{
	struct blocking_io io;

	assert_int_equal(io_rename(begin(rig, &io), path, new_path), 0);
	blocking_io_end(&io);
}

size_t count_names(struct rig *rig, const char *folder, const char *suffix)
{
	struct disk_listing listing;
	struct blocking_io io;
	size_t count = 0;

	assert_int_equal(io_list(begin(rig, &io), folder, &listing), 0);
	for (size_t i = 0; i < listing.count; i++)
		count += name_ends_with(listing.entries[i].name, suffix);
	disk_listing_free(&listing);
	blocking_io_end(&io);
	return count;
}
