#include "base/endpoint.h"

#include "tests/unit/unit.h"

static void test_text_survives_a_socket_address(void **state UNUSED)
{
	static const char *const texts[] = {"192.0.2.5:9092", "[2001:db8::1]:1", "0.0.0.0:65535"};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct sockaddr_storage address;
		struct endpoint endpoint;
		struct error error;
		char host[64];
		uint16_t port;

		assert_int_equal(endpoint_split(texts[i], host, sizeof(host), &port, &error), 0);
		assert_int_equal(endpoint_resolve(host, port, &endpoint, &error), 0);
		endpoint_to_socket(&endpoint, &address);
		endpoint = endpoint_from_socket((struct sockaddr *)&address);

		struct endpoint_text formatted = endpoint_format(&endpoint);
		assert_string_equal(formatted.text, texts[i]);
		assert_int_equal(endpoint_is_wildcard(&endpoint), i == 2);
	}
}

static void test_bad_text_is_named(void **state UNUSED)
{
	static const char *const texts[] = {"host",    "host:",	  "host:65536",
					    "host:-1", "host:1x", "much-too-long:1"};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct error error;
		char host[8];
		uint16_t port;

		assert_true(endpoint_split(texts[i], host, sizeof(host), &port, &error) < 0);
		assert_non_null(strstr(error.text, texts[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_text_survives_a_socket_address),
		cmocka_unit_test(test_bad_text_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
