/* The server runs on the test's thread, and each client on one of its own. */
#include "control/admin/admin.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "control/admin/socket.h"
#include "tests/unit/control/fixture.h"

static struct scratch scratch;
static char path[512];
static uv_loop_t loop;
static uv_async_t client_done;
static struct admin *admin;
static struct admin_request *held;
static struct error error;

struct attempt {
	const char *command;
	unsigned timeout_ms;
	int code;
	json_t *result;
};

static void on_client_done(uv_async_t *async UNUSED)
{
	uv_stop(&loop);
}

static void *run_client(void *context)
{
	struct attempt *attempt = context;

	attempt->code = admin_call(path, attempt->command, json_pack("{s:i}", "n", 7),
				   attempt->timeout_ms, &attempt->result, &error);
	uv_async_send(&client_done);
	return NULL;
}

/* Checks the answer as compact JSON, or else a part of the error. */
static void assert_call(const char *command, unsigned timeout_ms, const char *expected)
{
	struct attempt attempt = {.command = command, .timeout_ms = timeout_ms};
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, run_client, &attempt), 0);
	uv_run(&loop, UV_RUN_DEFAULT);
	pthread_join(thread, NULL);
	if (attempt.code) {
		assert_mentions(slice_of(error.text), expected);
		return;
	}

	char *text = json_dumps(attempt.result, JSON_COMPACT | JSON_ENCODE_ANY);

	assert_string_equal(text, expected);
	free(text);
	json_decref(attempt.result);
}

static void echo(void *context UNUSED, struct admin_request *request, const json_t *arguments)
{
	admin_reply(request, json_deep_copy(arguments));
}

static void refuse(void *context UNUSED, struct admin_request *request,
		   const json_t *arguments UNUSED)
{
	admin_refuse(request, "no %s", "\xff");
}

static void hold(void *context UNUSED, struct admin_request *request,
		 const json_t *arguments UNUSED)
{
	held = request;
}

static void release(void *context UNUSED, struct admin_request *request,
		    const json_t *arguments UNUSED)
{
	admin_reply(held, json_integer(1));
	admin_reply(request, json_integer(2));
}

/* The path is far longer than a socket address. */
static int set_up(void **state UNUSED)
{
	scratch = scratch_create();
	snprintf(path, sizeof(path), "%s/%0200d", scratch.path, 0);
	assert_int_equal(mkdir(path, 0700), 0);
	snprintf(path, sizeof(path), "%s/%0200d/admin.sock", scratch.path, 0);
	uv_loop_init(&loop);
	uv_async_init(&loop, &client_done, on_client_done);
	assert_int_equal(admin_open(&admin, &loop, path, &error), 0);
	admin_add_command(admin, "echo", echo, NULL);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	admin_close(admin);
	assert_int_not_equal(access(path, F_OK), 0);
	uv_close((uv_handle_t *)&client_done, NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	admin_destroy(admin);
	scratch_remove(scratch.path);
	return uv_loop_close(&loop);
}

#define PATIENT_MS 60000

static void test_a_command_answers_or_refuses(void **state UNUSED)
{
	struct stat file;

	admin_add_command(admin, "refuse", refuse, NULL);
	assert_call("echo", PATIENT_MS, "{\"n\":7}");
	assert_call("refuse", PATIENT_MS, "no \\xff");
	assert_call("other", PATIENT_MS, "no command 'other'");
	assert_int_equal(stat(path, &file), 0);
	assert_int_equal(file.st_mode & 0777, 0600);
}

static void test_an_answer_may_come_after_its_client_has_gone(void **state UNUSED)
{
	admin_add_command(admin, "hold", hold, NULL);
	admin_add_command(admin, "release", release, NULL);
	assert_call("hold", 20, "did not answer");
	assert_call("echo", PATIENT_MS, "{\"n\":7}");
	assert_call("release", PATIENT_MS, "2");
}

static void test_sections_keep_their_order(void **state UNUSED)
{
	admin_add_status_section(admin, "slow", hold, NULL);
	admin_add_status_section(admin, "broken", refuse, NULL);
	admin_add_status_section(admin, "quick", release, NULL);
	assert_call("status", PATIENT_MS,
		    "{\"slow\":1,\"broken\":{\"error\":\"no \\\\xff\"},\"quick\":2}");
}

static void test_a_silent_section_does_not_hide_the_rest(void **state UNUSED)
{
	admin_add_status_section(admin, "hung", hold, NULL);
	admin_add_status_section(admin, "well", echo, NULL);
	assert_call("status", PATIENT_MS,
		    "{\"hung\":{\"error\":\"no answer\"},\"well\":{\"n\":7}}");
	admin_reply(held, json_null());
}

static void assert_line_refused(const char *line, size_t size, const char *cause)
{
	int fd = admin_socket_connect(path, PATIENT_MS, &error);
	char reply[256] = "";

	assert_int_equal(write(fd, line, size), size);
	while (recv(fd, reply, sizeof(reply) - 1, MSG_DONTWAIT) < 0)
		uv_run(&loop, UV_RUN_NOWAIT);
	assert_mentions(slice_of(reply), cause);
	close(fd);
}

static void test_a_malformed_request_gets_an_error(void **state UNUSED)
{
	static const char *const lines[] = {
		"hello\n", "[]\n", "{\"version\":1}\n",
		"{\"version\":1,\"command\":\"echo\",\"arguments\":3}\n"};
	static const char newer[] = "{\"version\":2,\"command\":\"echo\"}\n";
	static char endless[64 * KIB + 1];

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_line_refused(lines[i], strlen(lines[i]), "one line of JSON");
	assert_line_refused(newer, strlen(newer), "version 1, not 2");
	assert_line_refused(endless, sizeof(endless), "at most 65536 bytes");
	assert_call("echo", PATIENT_MS, "{\"n\":7}");
}

static void test_only_a_stale_socket_is_replaced(void **state UNUSED)
{
	char other[128];
	struct admin *second;

	assert_int_equal(admin_open(&second, &loop, path, &error), -EADDRINUSE);
	assert_call("echo", PATIENT_MS, "{\"n\":7}");

	snprintf(other, sizeof(other), "%s/other", scratch.path);
	for (int start = 0; start < 2; start++)
		assert_int_equal(close(admin_socket_listen(other, &error)), 0);
	assert_int_equal(admin_socket_connect(other, PATIENT_MS, &error), -ECONNREFUSED);
	assert_mentions(slice_of(error.text), "no broker is running");

	unlink(other);
	close(creat(other, 0600));
	assert_int_equal(admin_open(&second, &loop, other, &error), -EEXIST);
	assert_int_equal(access(other, F_OK), 0);
}

#define SERVER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SERVER_TEST(test_a_command_answers_or_refuses),
		SERVER_TEST(test_an_answer_may_come_after_its_client_has_gone),
		SERVER_TEST(test_sections_keep_their_order),
		SERVER_TEST(test_a_silent_section_does_not_hide_the_rest),
		SERVER_TEST(test_a_malformed_request_gets_an_error),
		SERVER_TEST(test_only_a_stale_socket_is_replaced),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
