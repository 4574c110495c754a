#include <errno.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/unit/dataplane/transport/rig.h"

static void test_bytes_written_before_connecting_arrive(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = &rig->accepted[0];

	rig_dial(rig, &client, "127.0.0.1");
	end_write(&client, 100 * KIB);
	RIG_UNTIL(rig, server->received == 100 * KIB);
	assert_true(client.connected);
	assert_string_equal(endpoint_format(&client.stream->local).text,
			    endpoint_format(&server->stream->peer).text);
	assert_string_equal(endpoint_format(&client.stream->peer).text,
			    endpoint_format(&server->stream->local).text);
	rig_stop(rig);
}

static void test_a_turns_writes_leave_in_one_send(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = rig_pair(rig, &client);

	for (int i = 0; i < 60; i++)
		end_write(&client, 100);
	RIG_UNTIL(rig, server->received == 6000 && rig->pool.used == 0);
	assert_int_equal(sockets_counters(rig->sockets)->sends, 1);
	rig_stop(rig);
}

static void test_bulk_flows_with_the_heap_full(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = rig_pair(rig, &client);

	heap_trim(&rig->heap);
	rig->heap.limit = rig->heap.used;
	end_write(&client, MIB);
	RIG_UNTIL(rig, server->received == MIB);
	rig_stop(rig);
}

static void test_a_loan_is_held_until_it_is_sent(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = rig_pair(rig, &client);
	struct buffer *buffer = buffer_get(&rig->pool.chunks);

	for (size_t i = 0; i < RIG_CHUNK_SIZE; i++)
		buffer->data[i] = pattern_at(10 + i);
	assert_true(buffer_lend(buffer));
	end_write(&client, 10);
	assert_int_equal(stream_write_loan(client.stream,
					   &(struct loan){buffer, buffer->data, RIG_CHUNK_SIZE}),
			 RIG_CHUNK_SIZE);
	buffer_return(buffer);
	assert_true(buffer_on_loan(buffer));
	RIG_UNTIL(rig, server->received == 10 + RIG_CHUNK_SIZE && !buffer_on_loan(buffer));
	buffer_put(buffer);
	rig_stop(rig);
}

static void test_the_end_comes_after_every_byte_and_writing_goes_on(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	int client = rig_plain_client(rig);
	struct end *server = &rig->accepted[0];
	uint8_t bytes[] = {pattern_at(0), pattern_at(1), pattern_at(2)};

	RIG_UNTIL(rig, rig->accepted_count == 1);
	end_take(server, 1);
	assert_int_equal(write(client, bytes, 3), 3);
	shutdown(client, SHUT_WR);
	RIG_UNTIL(rig, server->received == 1);
	rig_settle(rig);
	assert_false(server->ended);

	end_take(server, 2);
	RIG_UNTIL(rig, server->ended);
	assert_int_equal(server->received, 3);
	end_write(server, 2);
	stream_close(server->stream);
	RIG_UNTIL(rig, sockets_stream_count(rig->sockets) == 0);
	assert_int_equal(read(client, bytes, 3), 2);
	assert_int_equal(read(client, bytes, 3), 0);
	close(client);
	rig_stop(rig);
}

static void test_close_delivers_everything_despite_unread_input(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = rig_pair(rig, &client);

	end_take(server, 0);
	end_take(&client, 0);
	end_write(&client, MIB);
	end_write(server, GIB);
	rig_settle(rig);
	stream_close(server->stream);
	end_take(&client, GIB);
	RIG_UNTIL(rig, client.ended);
	assert_int_equal(client.received, server->written);
	assert_int_equal(server->received, 0);
	stream_close(client.stream);
	RIG_UNTIL(rig, sockets_stream_count(rig->sockets) == 0);
	assert_int_equal(sockets_counters(rig->sockets)->failed, 0);
	rig_stop(rig);
}

static void test_close_gives_up_on_a_peer_that_never_reads(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = rig_pair(rig, &client);

	end_take(&client, 0);
	end_write(server, GIB);
	rig_settle(rig);
	stream_close(server->stream);
	rig_settle(rig);
	assert_int_equal(sockets_stream_count(rig->sockets), 2);
	rig->clock.now_ns += 6 * NS_PER_S;
	RIG_UNTIL(rig, sockets_stream_count(rig->sockets) == 1);
	assert_int_equal(sockets_counters(rig->sockets)->close_timeouts, 1);
	assert_int_equal(rig->pool.used, 0);
	rig_stop(rig);
}

static void test_abort_resets_the_peer(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = rig_pair(rig, &client);

	end_write(server, 10);
	stream_abort(server->stream);
	RIG_UNTIL(rig, client.error);
	assert_int_equal(client.error, -ECONNRESET);
	assert_int_equal(client.received, 0);
	assert_int_equal(stream_write(client.stream, "late", 4), 0);
	stream_close(client.stream);
	RIG_UNTIL(rig, sockets_stream_count(rig->sockets) == 0);
	rig_stop(rig);
}

static void test_paused_streams_do_not_starve_the_rest(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){.receive_buffer_count = 2});
	struct end clients[9];

	for (size_t i = 0; i < 8; i++) {
		end_take(rig_pair(rig, &clients[i]), 7);
		end_write(&clients[i], 50 * KIB);
		RIG_UNTIL(rig, rig->accepted[i].received == 7);
	}
	struct end *lively = rig_pair(rig, &clients[8]);
	/* No buffer is free now, which must not make an idle stream spin. */
	rig_settle(rig);
	end_write(&clients[8], 4 * MIB);
	RIG_UNTIL(rig, lively->received == 4 * MIB);
	assert_true(sockets_counters(rig->sockets)->unbuffered_receives > 0);

	for (size_t i = 0; i < 8; i++) {
		end_take(&rig->accepted[i], GIB);
		RIG_UNTIL(rig, rig->accepted[i].received == 50 * KIB);
	}
	rig_stop(rig);
}

static void test_a_peer_that_never_reads_holds_little_of_the_pool(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end clients[8];

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		struct end *server = rig_pair(rig, &clients[i]);

		end_take(&clients[i], 0);
		end_write(server, GIB);
	}
	rig_settle(rig);
	assert_true(rig->accepted[0].written > 64 * KIB);
	assert_in_range(rig->pool.used, 0, 3 * ARRAY_SIZE(clients));
	rig_stop(rig);
}

static void test_writers_take_turns_at_a_tiny_pool(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){.chunks = 1});
	struct end clients[6];

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		rig_pair(rig, &clients[i]);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		end_write(&clients[i], GIB);
	/* The first also tries at every turn, as a stream that answers requests would. */
	RIG_UNTIL(rig, (end_write(&clients[0], 0), clients[0].written >= 50 * RIG_CHUNK_SIZE));
	for (size_t i = 1; i < ARRAY_SIZE(clients); i++)
		assert_in_range(clients[i].written / RIG_CHUNK_SIZE, 48, 51);
	rig_stop(rig);
}

static void test_a_writer_wakes_when_another_user_frees_the_pool(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){.chunks = 1});
	struct end client, *server = rig_pair(rig, &client);
	struct buffer *chunk = buffer_get(&rig->pool.chunks);

	end_write(&client, 10);
	rig_settle(rig);
	assert_int_equal(client.written, 0);
	buffer_put(chunk);
	RIG_UNTIL(rig, server->received == 10);
	rig_stop(rig);
}

static void test_an_idle_connection_costs_under_a_kibibyte(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client, *server = rig_pair(rig, &client);

	end_write(&client, MIB);
	RIG_UNTIL(rig, server->received == MIB && rig->pool.used == 0);
	assert_in_range(rig->heap.used / 2, 1, KIB);
	rig_stop(rig);
}

static void run_random_traffic(uint64_t seed)
{
	struct random random = {seed};
	struct rig_options options = {.receive_buffer_size = 512};

	options.chunks = 1 + random_below(&random, 8);
	options.receive_buffer_count = 1U << random_below(&random, 3);

	struct rig *rig = rig_start(options);
	struct end clients[5];

	print_message("# MILLRACE_SEED=%llu\n", (unsigned long long)seed);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		rig_pair(rig, &clients[i]);
	for (int step = 0; step < 500; step++) {
		struct end *side = random_below(&random, 2) ? clients : rig->accepted;
		struct end *end = &side[random_below(&random, ARRAY_SIZE(clients))];

		(random_below(&random, 2) ? end_write : end_take)(end, random_below(&random, 9000));
		if (random_below(&random, 2))
			rig_turn(rig);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		end_take(&clients[i], GIB);
		end_take(&rig->accepted[i], GIB);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		RIG_UNTIL(rig, clients[i].received == rig->accepted[i].write_goal &&
				       rig->accepted[i].received == clients[i].write_goal);
	rig_stop(rig);
}

static void test_random_writes_and_pauses_lose_nothing(void **state UNUSED)
{
	uint64_t first = unit_setting("MILLRACE_SEED", 1);
	uint64_t count = unit_setting("MILLRACE_SEEDS", unit_setting("MILLRACE_LONG", 0) ? 200 : 5);

	for (uint64_t i = 0; i < count; i++)
		run_random_traffic(first + i);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bytes_written_before_connecting_arrive),
		cmocka_unit_test(test_a_turns_writes_leave_in_one_send),
		cmocka_unit_test(test_bulk_flows_with_the_heap_full),
		cmocka_unit_test(test_a_loan_is_held_until_it_is_sent),
		cmocka_unit_test(test_the_end_comes_after_every_byte_and_writing_goes_on),
		cmocka_unit_test(test_close_delivers_everything_despite_unread_input),
		cmocka_unit_test(test_close_gives_up_on_a_peer_that_never_reads),
		cmocka_unit_test(test_abort_resets_the_peer),
		cmocka_unit_test(test_paused_streams_do_not_starve_the_rest),
		cmocka_unit_test(test_a_peer_that_never_reads_holds_little_of_the_pool),
		cmocka_unit_test(test_writers_take_turns_at_a_tiny_pool),
		cmocka_unit_test(test_a_writer_wakes_when_another_user_frees_the_pool),
		cmocka_unit_test(test_an_idle_connection_costs_under_a_kibibyte),
		cmocka_unit_test(test_random_writes_and_pauses_lose_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
