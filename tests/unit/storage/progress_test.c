#include "storage/tools/progress.h"

#include <stdio.h>
#include <string.h>

#include "tests/unit/unit.h"

/* What goes to standard error while 25 of 100 MiB are done, a MiB at a time. */
static char *shown(bool on_terminal, uint64_t due_ns)
{
	struct progress progress = progress_begin("copied", 100 * MIB);
	FILE *real = stderr;
	char *text;
	size_t size;

	progress.on_terminal = on_terminal;
	progress.due_ns = UINT64_MAX;
	stderr = open_memstream(&text, &size);
	progress_add(&progress, 24 * MIB);
	progress.due_ns = due_ns;
	progress_add(&progress, MIB);
	progress_clear(&progress);
	fclose(stderr);
	stderr = real;
	return text;
}

static void expect_shown(char *text, const char *start, const char *end)
{
	assert_memory_equal(text, start, strlen(start));
	assert_string_equal(text + strlen(text) - strlen(end), end);
	free(text);
}

static void test_a_short_run_says_nothing(void **state UNUSED)
{
	char *text = shown(true, UINT64_MAX);

	assert_string_equal(text, "");
	free(text);
}

static void test_a_log_gets_lines_and_a_terminal_is_left_clean(void **state UNUSED)
{
	expect_shown(shown(false, 0), "copied 25 of 100 MiB (25%), ", " s left\n");
	expect_shown(shown(true, 0), "copied 25 of 100 MiB (25%), ", " s left\r\033[K");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_short_run_says_nothing),
		cmocka_unit_test(test_a_log_gets_lines_and_a_terminal_is_left_clean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
