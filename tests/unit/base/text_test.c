#include "base/text.h"

#include <errno.h>
#include <string.h>

#include "tests/unit/unit.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static struct error error;

static void expect_decoded(const char *bytes, size_t size, const char *expected)
{
	char *text = NULL;

	assert_int_equal(text_decode("f", bytes, size, &text, &error), 0);
	assert_string_equal(text, expected);
	free(text);
}

static void expect_undecoded(const char *bytes, size_t size, const char *message)
{
	char *text = NULL;

	assert_int_equal(text_decode("f", bytes, size, &text, &error), -EILSEQ);
	assert_memory_equal(error.text, message, strlen(message));
}

static void test_every_way_of_saving_reads_the_same(void **state UNUSED)
{
	expect_decoded(BYTES(""), "");
	expect_decoded(BYTES("\xef\xbb\xbfx\r\ny\rz\n\r\n"), "x\ny\nz\n\n");
	expect_decoded(BYTES("\xff\xfex\0\r\0\n\0\xe9\0"), "x\n\xc3\xa9");
	expect_decoded(BYTES("\xfe\xff\0x\0\n\0\xe9"), "x\n\xc3\xa9");
	expect_decoded(BYTES("\xe9"), "\xe9");
}

static void test_what_is_not_text_names_its_line(void **state UNUSED)
{
	expect_undecoded(BYTES("x\r\ny\0z\n\n"), "f:2: a NUL byte");
	expect_undecoded(BYTES("x\0y\0"), "f:1: a NUL byte");
	expect_undecoded(BYTES("\xff\xfe\n\0\n\0x"), "f:3: broken UTF-16");
}

static void test_files_that_cannot_be_read(void **state UNUSED)
{
	char *text = NULL;

	assert_int_equal(text_read_file("/no/such/file", KIB, &text, &error), -ENOENT);
	assert_int_equal(text_read_file("/", KIB, &text, &error), -EISDIR);
	assert_int_equal(text_read_file("/dev/zero", KIB, &text, &error), -EFBIG);
}

static void test_trim(void **state UNUSED)
{
	char pasted[] = " \xc2\xa0\tx y \xc2\xa0", blank[] = " \t ";

	assert_string_equal(text_trim(pasted), "x y");
	assert_string_equal(text_trim(blank), "");
}

static void test_integers_are_whole_strings_in_range(void **state UNUSED)
{
	const char *const bad[] = {"", "-", " 1", "1 ", "1.0", "0x1", "1,0", "11", "-11", "+-1"};
	int64_t value = 0;

	assert_int_equal(text_parse_integer("-010", -10, 10, &value, &error), 0);
	assert_int_equal(value, -10);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(text_parse_integer(bad[i], -10, 10, &value, &error), -EINVAL);
	assert_int_equal(text_parse_integer("9223372036854775808", 0, INT64_MAX, &value, &error),
			 -EINVAL);
}

static void test_sizes(void **state UNUSED)
{
	const char *const good[] = {"8G", "8 GB", "8gib", "8192m", "8589934592", "8589934592B"};
	const char *const bad[] = {"", "G", "-1", "1.5G", "8X", "8Gbit", "16777217T", "0"};
	uint64_t bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(text_parse_size(good[i], 1, UINT64_MAX, &bytes, &error), 0);
		assert_int_equal(bytes, 8 * GIB);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(text_parse_size(bad[i], 1, UINT64_MAX, &bytes, &error), -EINVAL);
	assert_string_equal(text_format_size(1536 * MIB).text, "1536M");
	assert_string_equal(text_format_size(0).text, "0");
}

static void test_booleans(void **state UNUSED)
{
	bool value = false;

	assert_int_equal(text_parse_boolean("TRUE", &value, &error), 0);
	assert_true(value);
	assert_int_equal(text_parse_boolean("off", &value, &error), 0);
	assert_false(value);
	assert_int_equal(text_parse_boolean("ture", &value, &error), -EINVAL);
}

static const char *nearest_to(const char *word)
{
	const char *const names[] = {"mtu", "cores", "control_cores", "log.dirs"};
	struct text_nearest nearest = {.word = word};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		text_nearest_offer(&nearest, names[i]);
	return nearest.name;
}

static void test_nearest_name(void **state UNUSED)
{
	assert_string_equal(nearest_to("mut"), "mtu");
	assert_string_equal(nearest_to("core"), "cores");
	assert_string_equal(nearest_to("LOG_DIRS"), "log.dirs");
	assert_null(nearest_to("colour"));
	assert_null(nearest_to(""));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_way_of_saving_reads_the_same),
		cmocka_unit_test(test_what_is_not_text_names_its_line),
		cmocka_unit_test(test_files_that_cannot_be_read),
		cmocka_unit_test(test_trim),
		cmocka_unit_test(test_integers_are_whole_strings_in_range),
		cmocka_unit_test(test_sizes),
		cmocka_unit_test(test_booleans),
		cmocka_unit_test(test_nearest_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
