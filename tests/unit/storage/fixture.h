/* For tests that tell one story: a rig with one log, and calls that wait for their results. */
#pragma once

#include "tests/unit/storage/batches.h"
#include "tests/unit/storage/rig.h"
#include "tests/unit/unit.h"

#define LOG_FOLDER "/a/topic-0"
#define FIRST_SEGMENT LOG_FOLDER "/00000000000000000000.log"

struct fixture {
	struct rig *rig;
	struct owner owner;
};

/* The rig is not yet started. Standard error is captured, for logged_text. */
int fixture_set_up(void **state);
int fixture_tear_down(void **state);

#define STORAGE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

/* Starts the rig and opens the log. */
struct log *boot(struct fixture *fixture);
struct log *restart_cleanly(struct fixture *fixture);
struct log *restart_after_power_cut(struct fixture *fixture);

/* Waits until the log has opened or failed. */
struct log *open_and_wait(struct owner *owner, unsigned shard);

/* Tries again after -EAGAIN. `appended` may be NULL. The first of these takes the batch. */
int offer(struct owner *owner, struct slice batch, struct log_appended *appended);
int offer_plan(struct owner *owner, struct batch_plan plan, struct log_appended *appended);

/* Appends one-record batches, whose contents and times follow from their offsets, and commits. */
void fill(struct owner *owner, unsigned count, size_t value_bytes);
void commit_all(struct owner *owner);
int64_t time_of(int64_t offset);

/* Reads up to 1 MiB. The caller frees the bytes. */
struct gathering read_from(struct owner *owner, int64_t offset);
int read_result(struct owner *owner, int64_t offset);

/* Checks that what `fill` appended is there. */
void assert_filled(struct owner *owner, int64_t from, int64_t to, size_t value_bytes);

/* As in await(rig, log_truncate(log, 5, awaiting(&op))), for one operation at a time. */
struct log_op *awaiting(struct log_op *op);
int await(struct rig *rig, int result);

/* Whether it has been logged since the test began. */
bool logged_text(const char *text);

/* Change the simulated disk while the broker is down. */
void put_file(struct rig *rig, const char *path, struct slice bytes);
void remove_path(struct rig *rig, const char *path);
void rename_path(struct rig *rig, const char *path, const char *new_path);
size_t count_names(struct rig *rig, const char *folder, const char *suffix);
