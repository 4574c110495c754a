/* Many connections at once: idle ones, half-open ones, ones that never read, and churn. */
#include "tests/unit/dataplane/net/support/pair.h"
#include "tests/unit/dataplane/net/support/segment.h"
#include "tests/unit/unit.h"

static struct pair pair;
static struct host *const server = &pair.hosts[SERVER];

static void start(uint32_t server_chunks, unsigned loss)
{
	struct host_setup setups[] = {host_defaults(1), host_defaults(2)};

	setups[CLIENT].options.receive_bytes = 16 * KIB;
	setups[CLIENT].chunk_count = 8192;
	setups[SERVER].chunk_count = server_chunks;
	pair = (struct pair){.clock.now_ns = NS_PER_S, .random.state = 1};
	pair_start(&pair, setups, (struct cable_faults){.delay_ns = 50 * NS_PER_US, .loss = loss});
}

static struct talker *exchange(uint64_t request, uint64_t reply, bool stays)
{
	return pair_connect(
		&pair, (struct role){.to_send = request, .to_receive = reply, .stays = stays},
		(struct role){.to_send = reply, .to_receive = request, .waits_for_end = true});
}

static void expect_prompt_service(void)
{
	struct talker *client = exchange(100000, 100000, false);

	pair_run(&pair, 20 * NS_PER_MS);
	assert_int_equal(client->received, 100000);
	assert_int_equal(client->other->received, 100000);
}

static void test_ten_thousand_idle_connections_cost_a_kibibyte_each_and_no_time(void **state UNUSED)
{
	const size_t count = 10000;

	start(1024, 0);
	for (size_t i = 0; i < count; i++) {
		exchange(100, 100, true);
		if (i % 100 == 0)
			pair_run(&pair, NS_PER_MS);
	}
	pair_run(&pair, 2 * NS_PER_S);
	assert_int_equal(net_gauges(server->stack).connections, count);
	assert_int_equal(net_counters(server->stack)->bytes_received, 100 * count);
	assert_in_range(server->heap.used / count, 1, KIB);
	assert_int_equal(host_chunks_used(server), 0);

	pair.clock.now_ns += 100 * NS_PER_S;
	assert_int_equal(timers_fire(&server->timers, pair.clock.now_ns, 1), 0);
	assert_int_equal(net_flush(server->stack), 0);
	expect_prompt_service();
	pair_stop(&pair);
}

static void test_a_half_open_flood_is_bounded_and_stops_nobody(void **state UNUSED)
{
	start(1024, 0);
	for (uint32_t i = 0; i < 50000; i++) {
		struct conversation spoofed = {
			.flow = {SUBNET | (10 + i % 200), SUBNET | 2, 1 + i / 200, PAIR_PORT},
			.peer_mac = mac_of(i)};
		struct frame *syn = segment_frame(&spoofed, &(struct segment){.flags = SYN});

		host_input(server, syn);
		free(syn);
		if (i % 32 == 0)
			host_turn(server);
		frames_free(&server->wire);
	}
	assert_int_equal(net_gauges(server->stack).half_open, 1024);
	assert_in_range(server->heap.used, 1, 1024 * KIB);
	assert_int_equal(net_counters(server->stack)->arp_requests_sent, 0);
	expect_prompt_service();
	assert_int_equal(net_counters(server->stack)->cookies_accepted, 1);
	pair_run(&pair, 16 * NS_PER_S);
	assert_int_equal(net_gauges(server->stack).half_open, 0);
	pair_stop(&pair);
}

/* There are more of them than the server has chunks. */
static void test_clients_that_never_read_stop_nobody(void **state UNUSED)
{
	const struct role deaf = {.to_receive = GIB, .pause_chance = 1000, .pause_ns = TIMER_NEVER};

	start(256, 0);
	for (int i = 0; i < 400; i++) {
		pair_connect(&pair, deaf, (struct role){.to_send = GIB});
		pair_run(&pair, 5 * NS_PER_MS);
		if (i == 0)
			assert_in_range(server->pool.used, 1, 4);
	}
	pair_run(&pair, 600 * NS_PER_S);
	assert_int_equal(net_gauges(server->stack).connections, 400);
	assert_int_equal(pair.failures, 0);
	expect_prompt_service();
	pair_stop(&pair);
}

static void test_writers_that_share_a_small_pool_progress_alike(void **state UNUSED)
{
	struct talker *clients[20];
	uint64_t least = UINT64_MAX, most = 0;

	start(16, 0);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = exchange(0, GIB, true);
	pair_run(&pair, 50 * NS_PER_MS);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		least = MIN(least, clients[i]->received);
		most = MAX(most, clients[i]->received);
	}
	assert_true(net_counters(server->stack)->writes_starved > 100);
	assert_in_range(most, 100000, 2 * least);
	pair_stop(&pair);
}

static void test_churn_leaks_nothing(void **state UNUSED)
{
	start(1024, 2);
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 100; i++)
			exchange(200, 2000, false);
		assert_true(pair_finish(&pair, 60 * NS_PER_S));
	}
	assert_int_equal(pair.failures + pair.unopened, 0);
	pair_run(&pair, 100 * NS_PER_S);
	for (int side = CLIENT; side <= SERVER; side++) {
		assert_in_range(pair.hosts[side].heap.used, 1, 256); /* one neighbor */
		assert_int_equal(pair.hosts[side].pool.used, 0);
	}
	pair_stop(&pair);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_ten_thousand_idle_connections_cost_a_kibibyte_each_and_no_time),
		cmocka_unit_test(test_a_half_open_flood_is_bounded_and_stops_nobody),
		cmocka_unit_test(test_clients_that_never_read_stop_nobody),
		cmocka_unit_test(test_writers_that_share_a_small_pool_progress_alike),
		cmocka_unit_test(test_churn_leaks_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
