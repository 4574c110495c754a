#include "base/settings/settings.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/settings/listener_keys.h"
#include "base/settings/table.h"
#include "tests/unit/unit.h"

static struct settings settings;
static struct error error;
static char logged[4096];

/* Loads the text as a file, and keeps what was logged. */
static int load_with(const char *text, const char *override)
{
	int file = memfd_create("settings", 0), log = memfd_create("log", 0),
	    saved = dup(STDERR_FILENO);
	char path[64];

	assert_int_equal(write(file, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	settings_destroy(&settings);
	dup2(log, STDERR_FILENO);

	int result = settings_load(
		&settings,
		&(struct settings_source){path, &override, override != NULL, .quiet = false},
		&error);

	dup2(saved, STDERR_FILENO);
	memset(logged, 0, sizeof(logged));
	assert_true(pread(log, logged, sizeof(logged) - 1, 0) >= 0);
	close(saved);
	close(log);
	close(file);
	return result;
}

static void load(const char *text)
{
	if (load_with(text, NULL))
		fail_msg("%s", error.text);
}

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

static void test_no_settings_make_a_private_broker(void **state UNUSED)
{
	setenv("XDG_DATA_HOME", "/home/ada/data", 1);
	load("");
	assert_int_equal(settings.listener_count, 1);
	assert_string_equal(settings.listeners[0].bind.host, "127.0.0.1");
	assert_string_equal(settings.listeners[0].advertised.host, "127.0.0.1");
	assert_int_equal(settings.listeners[0].advertised.port, 9092);
	assert_string_equal(settings.log_dirs.items[0], "/home/ada/data/millrace");
	assert_string_equal(settings.admin_socket, "/home/ada/data/millrace/admin.sock");
	assert_int_equal(settings.socket_request_max_bytes, 100 * MIB);
	assert_int_equal(settings.connections_max_idle_ms, 600000);
	assert_true(settings.auto_create_topics);
	assert_string_equal(logged, "");

	unsetenv("XDG_DATA_HOME");
	setenv("HOME", "/home/ada", 1);
	load("");
	assert_string_equal(settings.log_dirs.items[0],
			    geteuid() ? "/home/ada/.local/share/millrace" : "/var/lib/millrace");
}

/* The keys and values of the single-node file that Kafka 4 ships. */
static void test_kafkas_own_file_starts_it_with_one_notice(void **state UNUSED)
{
	load("process.roles=broker,controller\nnode.id=1\n"
	     "controller.quorum.bootstrap.servers=localhost:9093\n"
	     "listeners=PLAINTEXT://:9092,CONTROLLER://:9093\n"
	     "inter.broker.listener.name=PLAINTEXT\n"
	     "advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093\n"
	     "controller.listener.names=CONTROLLER\n"
	     "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,"
	     "SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL\n"
	     "num.network.threads=3\nnum.io.threads=8\nsocket.send.buffer.bytes=102400\n"
	     "socket.receive.buffer.bytes=102400\nsocket.request.max.bytes=104857600\n"
	     "log.dirs=/tmp/kraft-combined-logs\nnum.partitions=1\n"
	     "num.recovery.threads.per.data.dir=1\noffsets.topic.replication.factor=1\n"
	     "share.coordinator.state.topic.replication.factor=1\n"
	     "share.coordinator.state.topic.min.isr=1\n"
	     "transaction.state.log.replication.factor=1\ntransaction.state.log.min.isr=1\n"
	     "log.retention.hours=168\nlog.segment.bytes=1073741824\n"
	     "log.retention.check.interval.ms=300000\n");
	assert_int_equal(settings.listener_count, 1);
	assert_string_equal(settings.listeners[0].bind.host, "");
	assert_string_equal(settings.listeners[0].advertised.host, "localhost");
	assert_has(logged, "no effect here: num.network.threads, num.io.threads");
	assert_ptr_equal(strchr(logged, '\n'), logged + strlen(logged) - 1);
}

static void test_every_way_of_saving_reads_the_same(void **state UNUSED)
{
	static const char *const files[] = {
		"node.id=7\nlog.dirs=/a,/b c\nauto.create.topics.enable=false\n",
		"\xef\xbb\xbfnode.id=7\r\nlog.dirs=/a,/b c\r\nauto.create.topics.enable=false",
		"  node.id = 7 \t\n\n# a comment \\\nlog.dirs : /a , /b c \n! "
		"another\nauto.create.topics.enable FALSE  ",
		"Node.Id=7\rlog.dirs=/a,\\  \r    "
		"/b\\u0020c,\rauto.create.\\\r\ttopics.enable=False\\",
		"broker.id=7\nlog.dir=/a,/b\\ c\nauto.create.topics.enable=off\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		load(files[i]);
		assert_int_equal(settings.node_id, 7);
		assert_int_equal(settings.log_dirs.count, 2);
		assert_string_equal(settings.log_dirs.items[0], "/a");
		assert_string_equal(settings.log_dirs.items[1], "/b c");
		assert_false(settings.auto_create_topics);
		assert_string_equal(logged, "");
	}
}

static void test_escapes_become_utf8(void **state UNUSED)
{
	load("broker.rack=\\u00e9\\u20ac\\ud83d\\ude00\\\\\\=\\t#\xc3\xa9\\\\\nnode.id=2");
	assert_string_equal(settings.rack, "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\\=\t#\xc3\xa9\\");
	assert_int_equal(settings.node_id, 2);
}

static void test_the_last_value_wins(void **state UNUSED)
{
	assert_int_equal(
		load_with("num.partitions=2\nnode.id=3\nnum.partitions=4\n", " node.id = 5"), 0);
	assert_int_equal(settings.num_partitions, 4);
	assert_int_equal(settings.node_id, 5);
	assert_has(logged, ":1: num.partitions: set again on line 3");
	assert_null(strstr(logged, "node.id"));

	assert_int_not_equal(load_with("node.id=3", "node.id=x"), 0);
	assert_has(error.text, "--set node.id: ");
}

static void test_an_unknown_key_is_named_but_not_its_value(void **state UNUSED)
{
	load("\nnum.partitons=hunter2\nquite.different.words=1");
	assert_has(logged,
		   ":2: num.partitons: unknown setting, ignored; did you mean num.partitions?");
	assert_has(logged, ":3: quite.different.words: unknown setting, ignored\n");
	assert_null(strstr(logged, "hunter2"));
	assert_int_not_equal(load_with("ssl.keystore.pasword=hunter2", NULL), 0);
	assert_null(strstr(error.text, "hunter2"));
}

static void test_listeners_get_their_advertised_addresses(void **state UNUSED)
{
	char host[HOST_SIZE];

	assert_int_equal(gethostname(host, sizeof(host)), 0);
	load("listeners=outside://0.0.0.0:0, INSIDE://[::1]:9094,C://:9093\n"
	     "listener.security.protocol.map=OUTSIDE:plaintext,inside:PLAINTEXT\n"
	     "advertised.listeners=INSIDE://b1.example:19094\ninter.broker.listener.name=inside\n"
	     "controller.listener.names=C\ncontroller.quorum.voters=1@b1.example:9093\n"
	     "metadata.log.dir=/m");
	assert_int_equal(settings.listener_count, 2);
	assert_string_equal(settings.listeners[0].name, "OUTSIDE");
	assert_string_equal(settings.listeners[0].advertised.host, host);
	assert_string_equal(settings.listeners[1].bind.host, "::1");
	assert_string_equal(settings.listeners[1].advertised.host, "b1.example");
	assert_int_equal(settings.listeners[1].advertised.port, 19094);
	assert_int_equal(settings.inter_broker_listener, 1);
	assert_string_equal(settings.admin_socket, "/m/admin.sock");

	load("advertised.listeners=PLAINTEXT://b1.example:9092");
	assert_has(logged, "listens only on 127.0.0.1");
}

static void test_a_listeners_own_key_wins(void **state UNUSED)
{
	load("listeners=A.B://:1,SSL://:2\nlistener.security.protocol.map=A.B:SSL,CONTROLLER:SSL\n"
	     "ssl.protocol=TLS\nListener.Name.a.b.ssl.protocol=TLSv1.2\n"
	     "listener.name.a.b.num.network.threads=2\nsecurity.inter.broker.protocol=ssl");

	const struct listener_setting *listeners = settings.listeners;

	assert_string_equal(listener_value(&settings, &listeners[0], NULL, "ssl.protocol").text,
			    "TLSv1.2");
	assert_string_equal(listener_value(&settings, &listeners[1], NULL, "ssl.protocol").text,
			    "TLS");
	assert_int_equal(listener_integer(&settings, &listeners[0], "ssl.client.auth"), 0);
	assert_int_equal(settings.inter_broker_listener, 1);
	assert_int_equal(settings.controller_listener.protocol, SECURITY_SSL);
	assert_has(logged, "no effect here: listener.name.a.b.num.network.threads\n");
}

static void test_a_node_finds_its_place_in_a_cluster(void **state UNUSED)
{
	static const char voters[] = "controller.quorum.voters=3@c:9093,1@a:9093,2@[::1]:9094\n";
	int secret = memfd_create("secret", 0);
	char text[256];

	assert_int_equal(write(secret, "0123456789abcdef \r\n", 19), 19);
	snprintf(text, sizeof(text), "%scluster.secret.file=/proc/self/fd/%d\nnode.id=2", voters,
		 secret);
	load(text);
	assert_true(settings.clustered && settings.is_voter && settings.is_broker);
	assert_true(slice_equal(settings.cluster_secret, SLICE("0123456789abcdef")));
	assert_int_equal(settings.voters[0].id, 1);
	assert_int_equal(settings.controller_bind.port, 9094);

	assert_int_equal(load_with(text, "node.id=4"), 0);
	assert_true(!settings.is_voter && settings.is_broker);
	assert_int_equal(load_with(text, "process.roles=controller"), 0);
	assert_int_equal(settings.listener_count, 0);
	assert_int_not_equal(load_with(text, "broker.session.timeout.ms=500"), 0);
	assert_has(error.text, "at least 1200");
	close(secret);
}

static void test_what_is_wrong_or_unsafe_is_refused_by_line(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"\n\nnum.partitions=many", ":3: num.partitions: "},
		{"num.partitions=0", ":1: num.partitions: "},
		{"num.partitions=", ":1: num.partitions: "},
		{"node.id=2147483648", ":1: node.id: "},
		{"write.caching=maybe", ":1: write.caching: "},
		{"log.cleanup.policy=delete,shred", ":1: log.cleanup.policy: "},
		{"log.cleaner.min.cleanable.ratio=nan", "from 0 to 1"},
		{"log.cleaner.min.compaction.lag.ms=9\nlog.cleaner.max.compaction.lag.ms=8",
		 ":1: log.cleaner.min"},
		{"a=\\\nb\nlog.dirs=C:\\users", ":3: \\u must"},
		{"broker.rack=\\ud83d", ":1: \\u must"},
		{"broker.rack=\\u0000", ":1: \\u must"},
		{"log.dirs=", "at least one data folder"},
		{"log.dirs=/a,/a", "listed twice"},
		{"log.dirs=/a,/a/", "listed twice"},
		{"node.id=1\nbroker.id=2", ":2: broker.id: 2 differs"},
		{"listeners=", "none is for clients"},
		{"listeners=localhost:9092", "not NAME://HOST:PORT"},
		{"listeners=PLAINTEXT://localhost", ":1: listeners: "},
		{"listeners=PLAINTEXT://a b:1", "not a host name"},
		{"listeners=PLAINTEXT://:1,PLAINTEXT://:2", "two listeners are named"},
		{"listeners=PLAINTEXT://:1,C://h:1\ncontroller.listener.names=C",
		 "both use port 1"},
		{"listeners=A://:1", "add A:PLAINTEXT"},
		{"listeners=sasl_plaintext://:1", "default, GSSAPI, is not supported"},
		{"listener.security.protocol.map=PLAINTEXT:SSL,PLAINTEXT:PLAINTEXT",
		 "two protocols"},
		{"advertised.listeners=PLAINTEXT://0.0.0.0:1", "cannot connect to 0.0.0.0"},
		{"advertised.listeners=OTHER://h:1", "not among the listeners"},
		{"security.inter.broker.protocol=SSL", "not among the broker's"},
		{"listener.name.plaintext.log.dirs=/a", "a value of its own"},
		{"listener.name.plaintext.principal.builder.class=x.Y", "Java class"},
		{"inter.broker.listener.name=OTHER", "not among the broker's"},
		{"controller.quorum.voters=1@a:1,2@b:1,3@c:1", "needs cluster.secret.file"},
		{"controller.quorum.voters=1@a:1,1@b:1", "listed twice"},
		{"controller.quorum.voters=2@a:1\nprocess.roles=broker,controller", "broker alone"},
		{"cluster.secret.file=/dev/null", "fewer than 16"},
		{"controller.quorum.voters=a:1", "not ID@HOST:PORT"},
		{"controller.quorum.bootstrap.servers=other:9093", "not this node's controller"},
		{"process.roles=broker", ":1: process.roles: "},
		{"zookeeper.connect=zk:2181", "no ZooKeeper mode"},
		{"Authorizer.Class.Name=x.Y", "the one that is built in"},
		{"super.users=User:a", "no access control"},
		{"super.users=admin", "not a principal"},
		{"super.users=User:a,User:b", "not a principal"},
		{"allow.everyone.if.no.acl.found=false", "access control"},
		{"sasl.enabled.mechanisms=GSSAPI", ":1: sasl.enabled.mechanisms: "},
		{"ssl.provider=SunJSSE", "OpenSSL"},
		{"max.connection.creation.rate=0", ":1: max.connection.creation.rate: "},
		{"max.connections.per.ip=0", "lets nobody in"},
		{"max.connections.per.ip.overrides=10.0.0.1", "not HOST:COUNT"},
		{"log.cleaner.enable=false", "compaction"},
		{"remote.log.storage.system.enable=true", "tiered"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (load_with(cases[i][0], NULL) == 0)
			fail_msg("accepted: %s", cases[i][0]);
		assert_has(error.text, cases[i][1]);
	}
	load("authorizer.class.name=\nssl.client.auth=none\nlog.cleaner.enable=TRUE");
}

static void test_the_tables_agree_with_themselves(void **state UNUSED)
{
	for (size_t i = 0; settings_at(i); i++) {
		const struct setting *setting = settings_at(i);
		union setting_value value;

		assert_ptr_equal(settings_find(setting->name), setting);
		assert_null(key_refusal(setting->name));
		assert_false(key_is_ignored(setting->name));
		if (!setting->fallback || setting_is_textual(setting))
			continue;
		assert_int_equal(setting_parse(setting, setting->fallback, &value, &error), 0);

		struct setting_text text = setting_format(setting, value);

		assert_string_equal(text.text, setting->fallback);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_settings_make_a_private_broker),
		cmocka_unit_test(test_kafkas_own_file_starts_it_with_one_notice),
		cmocka_unit_test(test_every_way_of_saving_reads_the_same),
		cmocka_unit_test(test_escapes_become_utf8),
		cmocka_unit_test(test_the_last_value_wins),
		cmocka_unit_test(test_an_unknown_key_is_named_but_not_its_value),
		cmocka_unit_test(test_listeners_get_their_advertised_addresses),
		cmocka_unit_test(test_a_listeners_own_key_wins),
		cmocka_unit_test(test_a_node_finds_its_place_in_a_cluster),
		cmocka_unit_test(test_what_is_wrong_or_unsafe_is_refused_by_line),
		cmocka_unit_test(test_the_tables_agree_with_themselves),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	settings_destroy(&settings);
	return failures;
}
