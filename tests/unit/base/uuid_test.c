#include "base/uuid.h"

#include "tests/unit/unit.h"

static void test_text_is_url_safe_base64(void **state UNUSED)
{
	struct uuid_text metadata_topic = uuid_format((struct uuid){{[15] = 1}});
	struct uuid_text high = uuid_format((struct uuid){{0xfb, 0xff, 0xfe}});

	assert_string_equal(metadata_topic.text, "AAAAAAAAAAAAAAAAAAAAAQ");
	assert_string_equal(high.text, "-__-AAAAAAAAAAAAAAAAAA");
}

static void test_random_ids_parse_back(void **state UNUSED)
{
	for (int i = 0; i < 1000; i++) {
		struct uuid id = uuid_random();
		struct uuid_text formatted = uuid_format(id);
		struct uuid parsed;

		assert_int_not_equal(formatted.text[0], '-');
		assert_true(uuid_parse(formatted.text, &parsed));
		assert_true(uuid_equal(id, parsed));
	}
}

static void test_bad_text_is_refused(void **state UNUSED)
{
	struct uuid id;

	assert_false(uuid_parse("AAAAAAAAAAAAAAAAAAAAA", &id));
	assert_false(uuid_parse("AAAAAAAAAAAAAAAAAAAAAAA", &id));
	assert_false(uuid_parse("AAAAAAAAAA+AAAAAAAAAAA", &id));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_text_is_url_safe_base64),
		cmocka_unit_test(test_random_ids_parse_back),
		cmocka_unit_test(test_bad_text_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
