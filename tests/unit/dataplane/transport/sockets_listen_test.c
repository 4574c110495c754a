#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/dataplane/transport/rig.h"

static void expect_served(struct rig *rig, const char *host, const char *peer_prefix)
{
	struct end *client = &rig->accepted[RIG_ENDS - 1 - rig->accepted_count];
	struct end *server = &rig->accepted[rig->accepted_count];

	rig_dial(rig, client, host);
	end_write(client, 10);
	RIG_UNTIL(rig, server->received == 10);
	assert_memory_equal(endpoint_format(&server->stream->peer).text, peer_prefix,
			    strlen(peer_prefix));
	assert_false(endpoint_is_wildcard(&server->stream->local));
}

static void test_the_ipv4_wildcard_serves_loopback(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){.host = "0.0.0.0"});

	expect_served(rig, "127.0.0.1", "127.0.0.1:");
	rig_stop(rig);
}

static void test_the_ipv6_wildcard_serves_both_families(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){.host = "::1"});

	if (!rig) {
		print_message("# skipped: this machine has no IPv6 loopback\n");
		skip();
		return;
	}
	rig_stop(rig);
	rig = rig_start((struct rig_options){.host = "::"});
	expect_served(rig, "::1", "[::1]:");
	expect_served(rig, "127.0.0.1", "127.0.0.1:");
	rig_stop(rig);
}

static void test_listeners_share_a_claimed_port(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct rig *other = rig_start((struct rig_options){0});
	struct error error;
	int clients[64];

	other->transport->ops->unlisten(other->transport, &other->acceptor);
	other->acceptor.address = rig->acceptor.address;
	assert_int_equal(other->transport->ops->listen(other->transport, &other->acceptor, &error),
			 0);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = rig_plain_client(rig);
	RIG_UNTIL(rig, (rig_turn(other), rig->accepted_count + other->accepted_count == 64));
	assert_in_range(rig->accepted_count, 1, 63);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		close(clients[i]);
	rig_stop(other);
	rig_stop(rig);
}

static void test_a_claim_refuses_another_even_before_listening(void **state UNUSED)
{
	struct endpoint address = endpoint_from_ipv4(INADDR_LOOPBACK, 0);
	struct error error;
	int claim = sockets_claim(&address, &error);
	struct endpoint wildcard = endpoint_from_ipv4(INADDR_ANY, address.port);

	assert_true(claim >= 0);
	assert_int_equal(sockets_claim(&wildcard, &error), -EADDRINUSE);
	assert_int_equal(sockets_claim(&address, &error), -EADDRINUSE);
	assert_non_null(strstr(error.text, endpoint_format(&address).text));
	assert_non_null(strstr(error.text, "stop the program that holds the port"));
	close(claim);
	claim = sockets_claim(&address, &error);
	assert_true(claim >= 0);
	close(claim);
}

static void test_a_port_with_a_shared_listener_is_refused(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct error error;

	close(rig->claim);
	rig->claim = sockets_claim(&rig->acceptor.address, &error);
	assert_int_equal(rig->claim, -EADDRINUSE);
	rig_stop(rig);
}

static _Noreturn void serve_until_killed(int report)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client;

	rig_pair(rig, &client);
	rig_settle(rig);
	if (write(report, &rig->acceptor.address, sizeof(rig->acceptor.address)) > 0)
		sleep(60);
	_exit(EXIT_FAILURE);
}

static void test_a_killed_process_gives_up_its_port(void **state UNUSED)
{
	struct endpoint address;
	struct error error;
	int ends[2];

	assert_int_equal(pipe(ends), 0);

	pid_t child = fork();
	assert_true(child >= 0);
	if (child == 0)
		serve_until_killed(ends[1]);
	close(ends[1]);
	assert_int_equal(read(ends[0], &address, sizeof(address)), sizeof(address));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	int claim = sockets_claim(&address, &error);
	assert_true(claim >= 0);
	close(claim);
	close(ends[0]);
}

static void test_connecting_after_unlisten_is_refused(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	struct end client;

	rig_settle(rig);
	rig->transport->ops->unlisten(rig->transport, &rig->acceptor);
	rig_dial(rig, &client, "127.0.0.1");
	end_write(&client, 10);
	RIG_UNTIL(rig, client.error);
	assert_int_equal(client.error, -ECONNREFUSED);
	assert_false(client.connected);
	rig_stop(rig);
}

static void expect_reset(int client)
{
	char byte;

	assert_int_equal(read(client, &byte, 1), -1);
	assert_int_equal(errno, ECONNRESET);
	close(client);
}

static void test_a_connection_that_the_owner_declines_is_reset(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	int client = rig_plain_client(rig);

	rig->refusing = true;
	RIG_UNTIL(rig, sockets_counters(rig->sockets)->accepted == 1 &&
			       sockets_stream_count(rig->sockets) == 0);
	expect_reset(client);
	rig_stop(rig);
}

static void test_a_connection_over_the_limit_is_reset(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){.max_connections = 2});
	struct end client;

	rig_pair(rig, &client);

	int extra = rig_plain_client(rig);
	RIG_UNTIL(rig, sockets_counters(rig->sockets)->refused == 1);
	expect_reset(extra);
	assert_int_equal(rig->accepted_count, 1);
	rig_stop(rig);
}

static void test_the_open_file_limit_pauses_accepting(void **state UNUSED)
{
	struct rig *rig = rig_start((struct rig_options){0});
	int client = rig_plain_client(rig);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
	RIG_UNTIL(rig, sockets_counters(rig->sockets)->accept_errors);
	rig_settle(rig);
	setrlimit(RLIMIT_NOFILE, &limit);
	assert_int_equal(sockets_counters(rig->sockets)->accept_errors, 1);

	rig->clock.now_ns += NS_PER_S;
	RIG_UNTIL(rig, rig->accepted_count == 1);
	close(client);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_ipv4_wildcard_serves_loopback),
		cmocka_unit_test(test_the_ipv6_wildcard_serves_both_families),
		cmocka_unit_test(test_listeners_share_a_claimed_port),
		cmocka_unit_test(test_a_claim_refuses_another_even_before_listening),
		cmocka_unit_test(test_a_port_with_a_shared_listener_is_refused),
		cmocka_unit_test(test_a_killed_process_gives_up_its_port),
		cmocka_unit_test(test_connecting_after_unlisten_is_refused),
		cmocka_unit_test(test_a_connection_that_the_owner_declines_is_reset),
		cmocka_unit_test(test_a_connection_over_the_limit_is_reset),
		cmocka_unit_test(test_the_open_file_limit_pauses_accepting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
