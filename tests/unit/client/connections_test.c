/* The settings that shape a connection and its requests. */
#include <netinet/in.h>

#include "client/producer.h"
#include "tests/unit/client/support/rig.h"

#define DESCRIPTORS_MAX 1024

/* A slow machine only makes the wait longer. */
static void check_backoff_of_250_ms(const char *pair, struct fault fault)
{
	struct rig *rig = rig_open(rig_new(), pair);

	rig_send(rig, 0, 1);
	rig_flush(rig);
	RIG_SCRIPT(rig, fault);

	uint64_t start_ns = clock_monotonic_ns();
	rig_send(rig, 0, 1);
	rig_flush(rig);
	assert_true(clock_monotonic_ns() - start_ns >= 200 * NS_PER_MS);
	assert_int_equal(rig->delivered, 2);
	rig_finish(rig);
}

static void test_a_lost_connection_waits_out_its_backoff(void **state UNUSED)
{
	check_backoff_of_250_ms("reconnect.backoff.ms=250", (struct fault){FAULT_CUT_BEFORE, 0});
}

static void test_a_refused_batch_waits_out_its_backoff(void **state UNUSED)
{
	check_backoff_of_250_ms("retry.backoff.ms=250 retry.backoff.max.ms=250",
				(struct fault){FAULT_REFUSE, KAFKA_NOT_ENOUGH_REPLICAS});
}

static void test_a_backoff_doubles_up_to_its_limit_give_or_take_a_fifth(void **state UNUSED)
{
	static const uint64_t expected_ms[] = {50, 100, 200, 400, 800, 1000, 1000};
	struct network network = {0};

	for (uint32_t i = 0; i < ARRAY_SIZE(expected_ms); i++)
		assert_in_range(network_backoff_ns(&network, 50, 1000, i + 1),
				expected_ms[i] * NS_PER_MS / 5 * 4,
				expected_ms[i] * NS_PER_MS / 5 * 6);
}

static int socket_to(uint16_t port)
{
	for (int descriptor = 0; descriptor < DESCRIPTORS_MAX; descriptor++) {
		struct sockaddr_in peer = {0};
		socklen_t size = sizeof(peer);

		if (getpeername(descriptor, (struct sockaddr *)&peer, &size) == 0 &&
		    peer.sin_family == AF_INET && ntohs(peer.sin_port) == port)
			return descriptor;
	}
	return -1;
}

/* Linux reports twice what was asked for. */
static int buffer_size(int descriptor, int option)
{
	int bytes = 0;
	socklen_t size = sizeof(bytes);

	assert_int_equal(getsockopt(descriptor, SOL_SOCKET, option, &bytes, &size), 0);
	return bytes / 2;
}

static void test_a_socket_has_the_buffers_that_were_asked_for(void **state UNUSED)
{
	static const struct {
		const char *pairs;
		int send, receive;
	} cases[] = {{"", 131072, 32768},
		     {"send.buffer.bytes=20000 receive.buffer.bytes=10000", 20000, 10000}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_new();

		set_pairs(rig->settings, "sender.thread=false");
		rig_send(rig_open(rig, cases[i].pairs), 0, 1);
		rig_flush(rig);

		int descriptor = socket_to(rig->mock.model.ports[0]);
		assert_int_equal(buffer_size(descriptor, SO_SNDBUF), cases[i].send);
		assert_int_equal(buffer_size(descriptor, SO_RCVBUF), cases[i].receive);
		rig_finish(rig);
	}
}

static void test_requests_in_flight_reach_their_limit_and_no_more(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "max.in.flight.requests.per.connection=3 acks=1 "
					      "batch.size=0 sender.thread=false");

	rig_send(rig, 0, 1);
	rig_flush(rig);
	MOCK_DO(&rig->mock, rig->mock.paused = true);
	rig_send(rig, 0, 10);
	for (int i = 0; i < 10; i++)
		assert_int_equal(millrace_poll(rig->producer, 0), 0);
	rig_check(rig);
	assert_int_equal(rig->mock.model.logs[0][0].count, 1 + 3);
	rig_free(rig);
}

static void test_requests_carry_the_clients_id(void **state UNUSED)
{
	struct rig *rig = rig_open(rig_new(), "client.id=ada");

	rig_send(rig, 0, 1);
	rig_flush(rig);
	rig_check(rig);
	assert_string_equal(rig->mock.model.client_id, "ada");
	rig_free(rig);
}

static void test_a_broker_that_never_greets_is_given_up(void **state UNUSED)
{
	struct rig *rig =
		rig_open(rig_new(), "socket.connection.setup.timeout.ms=10 max.block.ms=5 "
				    "request.timeout.ms=1000000");

	MOCK_DO(&rig->mock, rig->mock.paused = true);
	RIG_AWAIT(rig_try(rig, 0) == MILLRACE_TIMED_OUT &&
		  strstr(millrace_last_error(), "socket.connection.setup.timeout.ms"));
	rig_finish(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_lost_connection_waits_out_its_backoff),
		cmocka_unit_test(test_a_backoff_doubles_up_to_its_limit_give_or_take_a_fifth),
		cmocka_unit_test(test_a_socket_has_the_buffers_that_were_asked_for),
		cmocka_unit_test(test_a_refused_batch_waits_out_its_backoff),
		cmocka_unit_test(test_requests_in_flight_reach_their_limit_and_no_more),
		cmocka_unit_test(test_requests_carry_the_clients_id),
		cmocka_unit_test(test_a_broker_that_never_greets_is_given_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
