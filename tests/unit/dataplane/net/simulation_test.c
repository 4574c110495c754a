/* Two stacks on a bad link, with everything about them drawn from a seed. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "dataplane/net/tcp/secret.h"
#include "tests/unit/dataplane/net/support/pair.h"
#include "tests/unit/unit.h"

#define HOUR_NS (3600 * NS_PER_S)
#define WRAPPING_PORT 50000

static struct pair pair;
static struct net_counters totals;
static char replay[80];

static uint64_t below(uint64_t bound)
{
	return random_below(&pair.random, bound);
}

#define ONE_OF(...)          \
	((const uint32_t[]){ \
		__VA_ARGS__})[below(sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))]

static struct net_device_limits draw_limits(void)
{
	struct net_device_limits limits = {0};

	limits.ip_checksum = below(2);
	limits.tcp_checksum = below(3);
	limits.inline_bytes = ONE_OF(0, 2048, 16384);
	limits.loans_per_packet = ONE_OF(0, 1, 3, 7, 39, 254);
	limits.loans_per_frame = ONE_OF(0, 1, 2, 7);
	limits.loan_bytes = ONE_OF(700, 16383, 65535);
	limits.tso_bytes = ONE_OF(0, 9000, 65535, 262144);
	limits.tso_min_mss = ONE_OF(64, 1000);
	limits.tso_max_mss = ONE_OF(1460, 9674);
	return limits;
}

static struct host_setup draw_setup(uint8_t number, uint16_t vlan)
{
	struct host_setup setup = host_defaults(number);

	setup.limits = draw_limits();
	setup.chunk_count = ONE_OF(16, 64, 1024);
	setup.options.vlan = vlan;
	setup.options.mtu = ONE_OF(576, 1500, 1500, 1500, 9000, 65000, 65535);
	setup.options.announces = below(2);
	setup.options.rto_floor_ms = ONE_OF(2, 20, 200);
	setup.options.max_half_open = ONE_OF(0, 1, 1024, 1024);
	setup.options.receive_bytes = ONE_OF(4096, 65536, 1 << 20);
	setup.options.send_bytes = ONE_OF(4096, 100000, 4 << 20, 4 << 20);
	/* No run of bad luck is to end a connection. */
	setup.options.give_up_ms = setup.options.linger_ms = 100 * 3600 * 1000;
	setup.options.keepalive_probes = UINT8_MAX;
	random_fill(&pair.random, setup.options.secret, NET_SECRET_SIZE);
	return setup;
}

static struct cable_faults draw_faults(void)
{
	struct cable_faults faults = {0};

	faults.loss = ONE_OF(0, 10, 50, 150);
	faults.duplication = ONE_OF(0, 0, 50);
	faults.reordering = ONE_OF(0, 0, 20, 300);
	faults.corruption = ONE_OF(0, 0, 30);
	faults.delay_ns = ONE_OF(5000, 300000, 40000000);
	faults.jitter_ns = faults.delay_ns * ONE_OF(1, 5);
	faults.byte_ps = ONE_OF(0, 800, 80000);
	faults.queue_ns = faults.byte_ps * ONE_OF(70, 2000);
	faults.hidden_kinds = ONE_OF(0, 0, 0, 1 << 3, 1 << 4, 1 << 8, 1 << 3 | 1 << 4 | 1 << 8);
	faults.scatters = below(2);
	return faults;
}

static struct role draw_role(void)
{
	struct role role = {0};

	role.to_send = 1 + below(ONE_OF(100, 30000, 500000));
	role.pause_chance = ONE_OF(0, 0, 20, 300);
	role.pause_ns = ONE_OF(10000, 5000000, 2000000000);
	role.write_bytes = ONE_OF(0, 0, 2000);
	return role;
}

static struct talker *connect_pair(void)
{
	struct role client = draw_role(), server = draw_role();

	client.to_receive = server.to_send;
	server.to_receive = client.to_send;
	client.waits_for_end = below(3) == 0;
	server.waits_for_end = !client.waits_for_end && below(2);
	return pair_connect(&pair, client, server);
}

static bool first_port_only(void *context, const struct net_flow *flow)
{
	return !*(bool *)context || flow->local_port == WRAPPING_PORT;
}

/* Waits for the moment at which one end's sequence numbers would start just short of wrapping. */
static void approach_wrap(const struct host_setup setups[2])
{
	enum side side = below(2);
	struct net_flow flow = {setups[!side].options.address, setups[side].options.address,
				side == CLIENT ? PAIR_PORT : WRAPPING_PORT,
				side == CLIENT ? WRAPPING_PORT : PAIR_PORT};
	uint32_t wanted = -(uint32_t)below(20000);

	for (int i = CLIENT; i <= SERVER; i++) {
		uint32_t address = setups[!i].options.address;

		net_learn(pair.hosts[i].stack,
			  &(struct net_neighbor){address, mac_of(address), false});
	}
	pair.clock.now_ns +=
		(uint64_t)(wanted - secret_initial_sequence(pair.hosts[side].stack, &flow)) * 64;
	assert_int_equal(secret_initial_sequence(pair.hosts[side].stack, &flow), wanted);
	if (side == SERVER)
		pair.clock.now_ns -= MIN(pair.cables[CLIENT].faults.delay_ns, NS_PER_MS);
}

static void check_quiet(struct host *host)
{
	const uint64_t *counters = (const uint64_t *)net_counters(host->stack);
	struct net_gauges gauges = net_gauges(host->stack);

	fake_nic_release(&host->nic);
	assert_int_equal(gauges.connections + gauges.half_open + gauges.time_wait, 0);
	assert_int_equal(host_chunks_used(host), 0);
	assert_int_equal(host->pool.used, 0);
	for (size_t i = 0; i < net_counter_table.count; i++)
		((uint64_t *)&totals)[i] += counters[i];
}

static void simulate(uint64_t seed)
{
	bool wrapping = true;

	(void)snprintf(replay, sizeof(replay), "# replay with MILLRACE_SEED=%" PRIu64 "\n", seed);
	pair.random.state = seed;
	pair.clock.now_ns = NS_PER_S + below(UINT64_C(1) << 53);

	uint16_t vlan = ONE_OF(0, 0, 100);
	struct host_setup setups[2];
	setups[CLIENT] = draw_setup(1, vlan);
	setups[SERVER] = draw_setup(2, vlan);
	setups[CLIENT].hooks =
		(struct net_hooks){.owns_flow = first_port_only, .context = &wrapping};
	pair_start(&pair, setups, draw_faults());
	for (int side = CLIENT; side <= SERVER; side++) {
		pair.hosts[side].nic.ring_size = ONE_OF(1, 8, 512);
		pair.hosts[side].nic.free_lag =
			MIN(ONE_OF(0, 4, 64), setups[side].chunk_count / 16);
	}
	approach_wrap(setups);
	for (uint64_t count = ONE_OF(1, 1, 3, 8); count > 0; count--, wrapping = false)
		connect_pair();

	assert_true(pair_finish(&pair, 100 * HOUR_NS));
	assert_int_equal(pair.failures, 0);
	/* A half-open connection or a cookie does not last, so heavy loss can defeat a handshake.
	 */
	assert_true(pair.unopened == 0 || pair.cables[CLIENT].faults.loss >= 50);
	pair_run(&pair, 101 * HOUR_NS);
	check_quiet(&pair.hosts[CLIENT]);
	check_quiet(&pair.hosts[SERVER]);
	pair_stop(&pair);
	replay[0] = '\0';
}

static void print_replay(int signal UNUSED)
{
	if (write(STDERR_FILENO, replay, strlen(replay)) < 0)
		_exit(EXIT_FAILURE);
}

static int finish(void **state UNUSED)
{
	print_replay(0);
	return 0;
}

/* Shows that the seeds reach what they are there to test. */
static void check_coverage(void)
{
	assert_true(totals.recoveries && totals.timeouts && totals.spurious_recoveries);
	assert_true(totals.loss_probes && totals.window_probes && totals.cookies_accepted);
	assert_true(totals.tso_packets && totals.bytes_lent && totals.device_full);
	assert_true(totals.writes_starved && totals.drop_tcp_no_buffer);
	assert_true(totals.drop_tcp_reassembly_full && totals.drop_tcp_checksum);
}

static void test_every_byte_arrives_and_nothing_leaks(void **state UNUSED)
{
	bool replaying = getenv("MILLRACE_SEED");
	uint64_t first = unit_setting("MILLRACE_SEED", 1);
	uint64_t usual = unit_setting("MILLRACE_LONG", 0) ? 10000 : 150;
	uint64_t count = unit_setting("MILLRACE_SEEDS", replaying ? 1 : usual);

	(void)signal(SIGABRT, print_replay);
	for (uint64_t seed = first; seed < first + count; seed++)
		simulate(seed);
	if (count >= usual)
		check_coverage();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(test_every_byte_arrives_and_nothing_leaks, finish),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
