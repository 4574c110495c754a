#include "dataplane/port/steering.h"

#include "base/random.h"
#include "tests/unit/dataplane/port/toeplitz.h"
#include "tests/unit/unit.h"

#define IP(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

/* The key and the TCP cases of Microsoft's "Verifying the RSS Hash Calculation". */
static const uint8_t published_key[40] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
	0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
	0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static const struct {
	struct net_flow flow;
	uint32_t hash;
} published[] = {
	{{IP(66, 9, 149, 187), IP(161, 142, 100, 80), 2794, 1766}, 0x51ccc178},
	{{IP(199, 92, 111, 2), IP(65, 69, 140, 83), 14230, 4739}, 0xc626b0ea},
	{{IP(24, 19, 198, 95), IP(12, 22, 207, 184), 12898, 38024}, 0x5c2b394a},
	{{IP(38, 27, 205, 30), IP(209, 142, 163, 6), 48228, 2217}, 0xafc7327f},
	{{IP(153, 39, 163, 191), IP(202, 188, 127, 2), 44251, 1303}, 0x10e828a2},
};

static struct steering steering;

static void test_the_hash_gives_the_published_values(void **state UNUSED)
{
	steering_init(&steering, 4, 4);
	steering_set_key(&steering, published_key, sizeof(published_key));
	for (size_t i = 0; i < ARRAY_SIZE(published); i++) {
		assert_int_equal(toeplitz(published_key, &published[i].flow), published[i].hash);
		assert_int_equal(steering_hash(&steering, &published[i].flow), published[i].hash);
	}
}

static void test_the_default_key_is_symmetric_and_is_what_a_nic_is_given(void **state UNUSED)
{
	struct random random = {1};

	steering_init(&steering, 4, 4);
	for (int i = 0; i < 1000; i++) {
		struct net_flow flow;

		random_fill(&random, &flow, sizeof(flow));

		struct net_flow back = {flow.local_address, flow.peer_address, flow.local_port,
					flow.peer_port};
		assert_int_equal(steering_hash(&steering, &flow), toeplitz(steering.key, &flow));
		assert_int_equal(steering_hash(&steering, &flow), steering_hash(&steering, &back));
	}
}

/* Linux gives a client even ports. */
static void test_one_clients_connections_spread_evenly(void **state UNUSED)
{
	for (unsigned threads = 2; threads <= 16; threads++) {
		unsigned counts[16] = {0}, flows = 0;

		steering_init(&steering, threads, threads);
		assert_true(steering_set_table_size(&steering, 128));
		for (uint16_t port = 32768; port < 61000; port += 2, flows++) {
			struct net_flow flow = {IP(192, 0, 2, 1), IP(192, 0, 2, 5), port, 9092};

			counts[steering_owner(&steering, &flow)]++;
		}
		for (unsigned i = 0; i < threads; i++)
			assert_in_range(counts[i], flows / threads * 85 / 100,
					flows / threads * 115 / 100);
	}
}

static void test_the_table_names_the_queue_that_serves_the_owner(void **state UNUSED)
{
	static const unsigned queues[] = {0, 1, 2, 0, 1, 0, 1, 2, 0, 1};

	steering_init(&steering, 5, 3);
	for (unsigned entry = 0; entry < ARRAY_SIZE(queues); entry++)
		assert_int_equal(steering_table_queue(&steering, entry), queues[entry]);
}

static void test_a_table_that_cannot_be_matched_changes_nothing(void **state UNUSED)
{
	static const unsigned sizes[] = {0, 4, 96, 2 * STEERING_TABLE_MAX};

	steering_init(&steering, 8, 8);
	assert_true(steering_set_table_size(&steering, 8));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_false(steering_set_table_size(&steering, sizes[i]));
	assert_int_equal(steering.table_size, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_hash_gives_the_published_values),
		cmocka_unit_test(test_the_default_key_is_symmetric_and_is_what_a_nic_is_given),
		cmocka_unit_test(test_one_clients_connections_spread_evenly),
		cmocka_unit_test(test_the_table_names_the_queue_that_serves_the_owner),
		cmocka_unit_test(test_a_table_that_cannot_be_matched_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
