#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

#include "dataplane/transport/tls/layer/internal.h"
#include "tests/unit/dataplane/transport/tls/bench.h"

#define PLENTY GIB

static const char *const versions[] = {"TLSv1.2", "TLSv1.3"};
static struct identity ada;

/* What OpenSSL holds. A program may count like this; the layer, being in a library, may not. */
static size_t library_bytes;

static void *counted_resize(void *memory, size_t size, const char *file UNUSED, int line UNUSED)
{
	library_bytes -= malloc_usable_size(memory);
	memory = realloc(memory, size);
	library_bytes += malloc_usable_size(memory);
	return memory;
}

static void *counted_allocate(size_t size, const char *file, int line)
{
	return counted_resize(NULL, size, file, line);
}

static void counted_free(void *memory, const char *file UNUSED, int line UNUSED)
{
	library_bytes -= malloc_usable_size(memory);
	free(memory);
}

static void act_at_random(struct party *party, struct random *random)
{
	size_t size = random_below(random, random_below(random, 3) ? 300 : 50 * KIB);

	if (random_below(random, 3) == 0)
		party_write(party, size);
	else if (random_below(random, 2) == 0)
		party_take(party, size);
}

/* The closer stops reading, and all that it wrote must still arrive, and then its end. */
static bool closes_in_order(struct bench *bench, struct party *closer, struct party *reader)
{
	size_t written = closer->written;

	party_end(closer, stream_close);
	party_take(reader, PLENTY);
	bench_settle(bench);
	return reader->received == written && reader->ended && !reader->error;
}

static bool story_holds(uint64_t seed)
{
	struct random random = {seed};
	struct bench *bench =
		bench_start((struct bench_options){.offloads = seed & 1,
						   .protocols = versions[seed >> 1 & 1],
						   .client = seed & 4 ? &ada : NULL});
	struct pair *pair =
		bench_dial(bench, "broker.example", 200 + random_below(&random, WIRE_BYTES - 200));

	bench->random = &random;
	for (uint64_t steps = random_below(&random, 400); steps > 0 || !pair->server.connected;
	     steps -= steps > 0) {
		act_at_random(&pair->client, &random);
		act_at_random(&pair->server, &random);
		bench_turn(bench);
		if (bench->job_count && random_below(&random, 3) == 0)
			bench_run_job(bench, 0);
	}

	bool holds = seed & 8 ? closes_in_order(bench, &pair->client, &pair->server)
			      : closes_in_order(bench, &pair->server, &pair->client);

	bench_stop(bench);
	return holds;
}

static void test_bytes_arrive_in_order_however_they_are_cut_and_held_up(void **state UNUSED)
{
	uint64_t first = unit_setting("MILLRACE_SEED", 0);
	uint64_t usual = unit_setting("MILLRACE_LONG", 0) ? 10000 : 64;
	uint64_t count = unit_setting("MILLRACE_SEEDS", getenv("MILLRACE_SEED") ? 1 : usual);

	for (uint64_t seed = first; seed < first + count; seed++)
		if (!story_holds(seed))
			fail_msg("MILLRACE_SEED=%" PRIu64, seed);
}

static void test_a_turns_writes_share_records(void **state UNUSED)
{
	struct bench *bench = bench_start((struct bench_options){0});
	struct pair *one = bench_pair(bench, 0), *two = bench_pair(bench, 0);

	for (int i = 0; i < 200; i++) {
		party_write(&one->server, 50);
		party_write(&two->server, 100);
	}
	party_take(&one->client, PLENTY);
	party_take(&two->client, PLENTY);
	bench_settle(bench);
	assert_int_equal(one->client.received + two->client.received, 30000);
	assert_int_equal(tls_counters(bench->server)->records_sent, 1 + 2);
	bench_stop(bench);
}

static void test_a_reader_that_pauses_holds_up_the_writer(void **state UNUSED)
{
	struct bench *bench = bench_start((struct bench_options){0});
	struct pair *pair = bench_pair(bench, 0);

	party_write(&pair->client, 4 * MIB);
	bench_settle(bench);
	assert_in_range(pair->client.written, WIRE_BYTES, WIRE_BYTES + 2 * RECORD_BYTES);
	party_take(&pair->server, PLENTY);
	bench_settle(bench);
	assert_int_equal(pair->server.received, 4 * MIB);
	bench_stop(bench);
}

/* Returns the most steps that the server's own thread took in one turn. */
static uint64_t serve_through_a_burst(struct bench *bench)
{
	const struct tls_counters *counters = tls_counters(bench->server);
	struct pair *neighbour = bench_pair(bench, 0);
	uint64_t most = 0;

	party_take(&neighbour->server, PLENTY);
	while (bench->pair_count < BENCH_PAIRS)
		bench_dial(bench, "broker.example", 0);
	for (size_t i = 1; i < BENCH_PAIRS; i++)
		wire_poll(&bench->pairs[i].near, NULL);
	while (tls_flush(bench->client))
		continue;
	for (unsigned turn = 0; counters->handshakes < BENCH_PAIRS; turn++) {
		uint64_t before = counters->inline_steps;

		party_write(&neighbour->client, 100);
		tls_flush(bench->client);
		bench_turn(bench);
		assert_int_equal(neighbour->server.received, neighbour->client.written);
		assert_in_range(bench->job_count, 0, 8);
		most = MAX(most, counters->inline_steps - before);
		if (bench->job_count && turn % 4 == 0)
			bench_run_job(bench, 0);
	}
	bench_stop(bench);
	return most;
}

static void test_a_burst_of_handshakes_delays_no_neighbour(void **state UNUSED)
{
	assert_int_equal(serve_through_a_burst(bench_start((struct bench_options){0})), 1);
	assert_int_equal(
		serve_through_a_burst(bench_start((struct bench_options){.offloads = true})), 0);
}

static void test_a_handshake_has_a_deadline_even_while_its_job_is_out(void **state UNUSED)
{
	struct bench *bench = bench_start((struct bench_options){.offloads = true});
	struct pair *idle = bench_pair(bench, 0), *late = bench_dial(bench, "broker.example", 0);

	late->near.connecting = false; /* so it never says hello */

	struct pair *slow = bench_dial(bench, "broker.example", 0);

	while (!bench->job_count)
		bench_turn(bench);
	bench->clock.now_ns = 10 * NS_PER_S - NS_PER_MS;
	bench_turn(bench);
	assert_int_equal(late->server.error | slow->server.error, 0);
	bench->clock.now_ns += 2 * NS_PER_MS;
	while (bench_turn(bench))
		continue;
	assert_int_equal(late->server.error, -ETIMEDOUT);
	assert_int_equal(slow->server.error, -ETIMEDOUT);
	assert_int_equal(idle->server.error, 0);
	party_end(&slow->server, stream_close);
	bench_turn(bench);
	assert_int_equal(tls_stream_count(bench->server), 3);
	bench_settle(bench);
	assert_int_equal(tls_stream_count(bench->server), 2);
	bench_stop(bench);
}

static void test_a_close_gives_up_on_a_peer_that_never_reads(void **state UNUSED)
{
	struct bench *bench = bench_start((struct bench_options){0});
	struct pair *pair = bench_pair(bench, 0);

	party_write(&pair->server, MIB);
	bench_settle(bench);
	party_end(&pair->server, stream_close);
	bench_settle(bench);
	assert_int_equal(tls_stream_count(bench->server), 1);
	bench->clock.now_ns += 6 * NS_PER_S;
	bench_settle(bench);
	assert_int_equal(tls_stream_count(bench->server), 0);
	assert_int_equal(pair->client.error, -ECONNRESET);
	bench_stop(bench);
}

static void test_a_peer_is_who_its_certificate_says(void **state UNUSED)
{
	struct bench *bench = bench_start((struct bench_options){.client = &ada});
	struct pair *one = bench_pair(bench, 0), *two = bench_pair(bench, 0);
	const struct tls_binding bindings[] = {tls_binding(one->client.stream),
					       tls_binding(one->server.stream),
					       tls_binding(two->server.stream)};

	assert_string_equal(tls_principal(one->server.stream), "CN=ada");
	assert_null(tls_principal(&one->far.stream));
	assert_memory_equal(&bindings[0], &bindings[1], sizeof(*bindings));
	assert_memory_not_equal(&bindings[1], &bindings[2], sizeof(*bindings));

	const char *const hosts[] = {"other.example", "192.0.2.1", ""};

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		struct pair *astray = bench_dial(bench, hosts[i], 0);

		bench_settle(bench);
		assert_int_equal(astray->client.error, -EPROTO);
		assert_false(astray->client.connected || astray->server.connected);
		assert_true(!*hosts[i] || strstr(tls_failure(astray->client.stream), "mismatch"));
	}
	bench_stop(bench);
}

static void test_an_altered_record_ends_the_stream(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct bench *bench = bench_start((struct bench_options){.protocols = versions[i]});
		struct pair *pair = bench_pair(bench, 0);

		party_take(&pair->server, PLENTY);
		party_write(&pair->client, 100);
		tls_flush(bench->client);
		pair->near.sent[50] ^= 1;
		bench_settle(bench);
		assert_int_equal(pair->server.received, 0);
		assert_int_equal(pair->server.error, -EPROTO);
		assert_int_equal(tls_counters(bench->server)->broken, 1);
		assert_non_null(strstr(tls_failure(pair->client.stream), "bad record mac"));
		bench_stop(bench);
	}
}

static void test_many_key_updates_are_spread_over_turns(void **state UNUSED)
{
	struct bench *bench = bench_start((struct bench_options){0});
	struct pair *pair = bench_pair(bench, 0);
	SSL *session = tls_stream_of(pair->client.stream)->session;
	unsigned turns = 0;

	for (int i = 0; i < 400; i++)
		assert_true(SSL_key_update(session, SSL_KEY_UPDATE_REQUESTED) &&
			    SSL_do_handshake(session) == 1);
	party_take(&pair->server, PLENTY);
	party_write(&pair->client, 10);
	for (; !pair->server.received && turns < 1000; turns++)
		bench_turn(bench);
	assert_in_range(turns, 400 / 8, 999);
	party_take(&pair->client, PLENTY);
	party_write(&pair->server, 10);
	bench_settle(bench);
	assert_int_equal(pair->client.received, 10);
	bench_stop(bench);
}

static void test_the_memory_limit_refuses_newcomers_and_spares_the_rest(void **state UNUSED)
{
	struct bench *bench = bench_start((struct bench_options){.server_memory_bytes = MIB});
	struct pair *first = bench_pair(bench, 0);

	while (bench_dial(bench, "broker.example", 0))
		continue;
	assert_int_equal(bench->pair_count, MIB / STREAM_BYTES);
	party_write(&first->server, MIB);
	party_take(&first->client, PLENTY);
	while (bench_turn(bench))
		assert_in_range(tls_reserved_bytes(bench->server), 0, MIB);
	assert_int_equal(first->client.received, MIB);
	assert_true(tls_counters(bench->server)->refused > 1);
	bench_stop(bench);
}

/* Too little to hold a record's buffer too. Later sessions are larger, and keep an ML-KEM key. */
#define IDLE_BYTES_MAX (OPENSSL_VERSION_PREREQ(3, 2) ? 36 * KIB : 24 * KIB)

static size_t held_bytes(const struct bench *bench)
{
	return library_bytes + bench->client->heap.used + bench->server->heap.used;
}

static void settle_within_reservations(struct bench *bench, size_t base)
{
	while (bench_turn(bench))
		assert_in_range(held_bytes(bench) - base, 0,
				tls_reserved_bytes(bench->client) +
					tls_reserved_bytes(bench->server));
}

/* Returns what one end holds when it is idle. Then each holds all that it can. */
static size_t check_reservations(struct bench_options options)
{
	struct bench *bench = bench_start(options);

	bench_pair(bench, 0);
	party_end(&bench->pairs->client, stream_abort);
	party_end(&bench->pairs->server, stream_abort);
	bench_settle(bench);

	size_t base = held_bytes(bench);
	struct pair *pair = bench_dial(bench, "broker.example", 1000);

	settle_within_reservations(bench, base);
	assert_true(pair->server.connected);

	size_t idle = (held_bytes(bench) - base) / 2;

	party_write(&pair->client, MIB);
	party_write(&pair->server, MIB);
	settle_within_reservations(bench, base);
	bench_stop(bench);
	return idle;
}

static void test_what_a_stream_reserves_covers_what_it_holds(void **state UNUSED)
{
	static struct identity bloated;

	identity_make(&bloated, "ada", 3000);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		size_t idle = check_reservations((struct bench_options){.protocols = versions[i]});

		printf("# %s: an idle end holds %zu bytes\n", versions[i], idle);
		assert_in_range(idle, 1, IDLE_BYTES_MAX);
		check_reservations(
			(struct bench_options){.protocols = versions[i], .client = &bloated});
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bytes_arrive_in_order_however_they_are_cut_and_held_up),
		cmocka_unit_test(test_a_turns_writes_share_records),
		cmocka_unit_test(test_a_reader_that_pauses_holds_up_the_writer),
		cmocka_unit_test(test_a_burst_of_handshakes_delays_no_neighbour),
		cmocka_unit_test(test_a_handshake_has_a_deadline_even_while_its_job_is_out),
		cmocka_unit_test(test_a_close_gives_up_on_a_peer_that_never_reads),
		cmocka_unit_test(test_a_peer_is_who_its_certificate_says),
		cmocka_unit_test(test_an_altered_record_ends_the_stream),
		cmocka_unit_test(test_many_key_updates_are_spread_over_turns),
		cmocka_unit_test(test_the_memory_limit_refuses_newcomers_and_spares_the_rest),
		cmocka_unit_test(test_what_a_stream_reserves_covers_what_it_holds),
	};

	if (!CRYPTO_set_mem_functions(counted_allocate, counted_resize, counted_free))
		return EXIT_FAILURE;
	identity_make(&ada, "ada", 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
