#include "base/logger.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "tests/unit/unit.h"

static void test_text_cannot_forge_a_line(void **state UNUSED)
{
	char line[64];

	logger_escape(line, sizeof(line), "caf\xc3\xa9\nERROR \x1b[2J");
	assert_string_equal(line, "caf\xc3\xa9\\x0aERROR \\x1b[2J");
	assert_int_equal(logger_escape(line, 9, "\n\n\n"), 8);
}

static void test_context_goes_before_the_cause(void **state UNUSED)
{
	struct error error;

	assert_int_equal(error_set(&error, -EIO, "bad %s", "value"), -EIO);
	error_prefix(&error, "file:%d", 3);
	assert_string_equal(error.text, "file:3: bad value");

	error_prefix(&error, "%760s", "long");
	assert_int_equal(strlen(error.text), sizeof(error.text) - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_text_cannot_forge_a_line),
		cmocka_unit_test(test_context_goes_before_the_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
