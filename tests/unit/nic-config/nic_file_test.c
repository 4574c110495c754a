#include "nic-config/nic_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "nic-config/core_list.h"
#include "tests/unit/unit.h"

#define PORT "[port a]\ndevice = tap:a\naddress = 192.0.2.5/24\n"

static struct nic_file file;
static struct error error;

static void parse(const char *text)
{
	if (nic_file_parse(&file, "f", text, &error) < 0)
		fail_msg("%s", error.text);
}

static void expect_refusal(const char *text, const char *message)
{
	assert_int_equal(nic_file_parse(&file, "f", text, &error), -EINVAL);
	if (strncmp(error.text, message, strlen(message)) != 0)
		fail_msg("got \"%s\", not \"%s\"", error.text, message);
}

static void test_every_key(void **state UNUSED)
{
	const struct nic_port *port = &file.ports[0];

	parse("[runtime]\nversion = 1\ncores = 2-9\nshards = 12\ncontrol_cores = 0,1\nmemory = 8G\n"
	      "hugepages = 1G\npoll = busy\n"
	      "[port data0]\ndevice = tap:mr0\naddress = 192.0.2.5/24\ngateway = 192.0.2.1\n"
	      "host_address = 192.0.2.2/25\nmac = 02:AB:00:00:00:01\nmtu = 9000\nvlan = 7\n"
	      "rx_descriptors = 512\ntx_descriptors = 2048\nburst = 64\n"
	      "offloads = checksum, tso\ndevargs = a=1, b=2\nrto_min_ms = 5\n"
	      "queues = 3\n");
	assert_string_equal(core_list_format(&file.cores).text, "2-9");
	assert_string_equal(core_list_format(&file.control_cores).text, "0-1");
	assert_int_equal(file.shards, 12);
	assert_int_equal(file.memory_bytes, 8 * GIB);
	assert_int_equal(file.hugepages, NIC_HUGEPAGES_1G);
	assert_int_equal(file.poll, NIC_POLL_BUSY);
	assert_string_equal(port->name, "data0");
	assert_int_equal(port->devices[0].kind, NIC_DEVICE_TAP);
	assert_string_equal(port->devices[0].name, "mr0");
	assert_int_equal(port->address.ip, 0xc0000205);
	assert_int_equal(nic_address_mask(port->address), 0xffffff00);
	assert_int_equal(port->gateway, 0xc0000201);
	assert_int_equal(port->host_address.prefix_length, 25);
	assert_memory_equal(port->mac, "\x02\xab\0\0\0\x01", 6);
	assert_int_equal(port->mtu, 9000);
	assert_int_equal(port->vlan, 7);
	assert_int_equal(port->queues, 3);
	assert_int_equal(port->rx_descriptors, 512);
	assert_int_equal(port->tx_descriptors, 2048);
	assert_int_equal(port->burst, 64);
	assert_int_equal(port->offloads, NIC_OFFLOAD_CHECKSUM | NIC_OFFLOAD_TSO);
	assert_string_equal(port->devargs, "a=1,b=2");
	assert_int_equal(port->rto_min_ms, 5);
	assert_int_equal(nic_file_line(&file, port, NIC_KEY_MTU), 15);
}

static void test_defaults(void **state UNUSED)
{
	nic_file_defaults(&file);
	assert_int_equal(file.shards, 1);
	assert_int_equal(nic_file_shard_core(&file, 0), -1);
	assert_int_equal(nic_file_shard_node(&file, 0), -1);
	assert_int_equal(file.memory_bytes, 256 * MIB);
	assert_int_equal(file.hugepages, NIC_HUGEPAGES_OFF);
	assert_int_equal(file.poll, NIC_POLL_ADAPTIVE);
	assert_int_equal(nic_file_verify_cores(&file, &error), 0);

	parse("[runtime]\ncores = 4-7\n" PORT);
	assert_int_equal(file.shards, 4);
	assert_int_equal(file.memory_bytes, GIB);
	assert_int_equal(file.hugepages, NIC_HUGEPAGES_AUTO);
	assert_int_equal(file.ports[0].mtu, 1500);
	assert_int_equal(file.ports[0].offloads, NIC_OFFLOAD_ALL);
}

static void test_shards_go_round_the_cores(void **state UNUSED)
{
	const int cores[] = {2, 4, 6, 9, 2, 4};

	parse("[runtime]\ncores = 9, 2-6:2\nshards = 6");
	for (unsigned shard = 0; shard < ARRAY_SIZE(cores); shard++)
		assert_int_equal(nic_file_shard_core(&file, shard), cores[shard]);
}

static void parse_with_cores(const char *cores)
{
	char text[256];

	snprintf(text, sizeof(text), "[runtime]\ncores = %s", cores);
	parse(text);
}

static void test_control_takes_the_cores_that_no_shard_has(void **state UNUSED)
{
	cpu_set_t allowed, expected;
	char first[16];
	int core = 0;

	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	while (!CPU_ISSET(core, &allowed))
		core++;
	expected = allowed;
	if (CPU_COUNT(&allowed) > 1)
		CPU_CLR(core, &expected);
	snprintf(first, sizeof(first), "%d", core);
	parse_with_cores(first);
	assert_true(CPU_EQUAL(&file.control_cores, &expected));
	assert_int_equal(nic_file_verify_cores(&file, &error), 0);

	/* With none to spare, it shares. */
	assert_int_equal(sched_setaffinity(0, sizeof(allowed), &file.cores), 0);
	parse_with_cores(first);
	assert_int_equal(sched_setaffinity(0, sizeof(allowed), &allowed), 0);
	assert_true(CPU_EQUAL(&file.control_cores, &file.cores));
}

static void test_a_core_that_the_host_lacks(void **state UNUSED)
{
	parse_with_cores("1023");
	assert_int_equal(nic_file_verify_cores(&file, &error), -EINVAL);
	assert_non_null(strstr(error.text, "f:2: cores: core 1023 is absent"));
}

static void test_devices(void **state UNUSED)
{
	const struct nic_device *members = file.ports[0].devices;

	parse("[port a]\naddress = 10.0.0.1/31\nrole = client\nqueues = auto\n"
	      "device = BOND: 3B:00.1, 10000:af:1f.7,af_packet:eth0.5 , memif:/run/a b.sock\n");
	assert_true(file.ports[0].bond);
	assert_int_equal(file.ports[0].role, NIC_ROLE_CLIENT);
	assert_int_equal(file.ports[0].device_count, 4);
	assert_string_equal(members[0].name, "0000:3b:00.1");
	assert_string_equal(members[1].name, "10000:af:1f.7");
	assert_int_equal(members[2].kind, NIC_DEVICE_AF_PACKET);
	assert_string_equal(members[3].name, "/run/a b.sock");
	assert_true(nic_file_has_device(&file, NIC_DEVICE_PCI));
	assert_false(nic_file_has_device(&file, NIC_DEVICE_TAP));
}

static void test_untidy_writing_reads_the_same(void **state UNUSED)
{
	struct nic_file tidy;
	char untidy[1024];

	parse("[runtime]\nhugepages = 2M\npoll = busy\n\n" PORT);
	tidy = file;
	snprintf(untidy, sizeof(untidy),
		 " [ Runtime ] ; a = b\n\tHUGEPAGES: 2048kB # two\n    Poll = \"Busy\"  \n  "
		 "#%0500d\n"
		 "[PORT\ta];c\n  device\t=\tTAP:a\xc2\xa0;c\n  address=192.0.2.5 / 24\t;%0300d",
		 0, 0);
	parse(untidy);
	assert_memory_equal(&file, &tidy, sizeof(file));
}

static void test_bad_structure(void **state UNUSED)
{
	char text[1024] = "";

	expect_refusal("; nothing\n", "f:1: the file has no section");
	expect_refusal("poll = busy", "f:1: poll: no section has begun; put [runtime] above");
	expect_refusal("\n[runtme]", "f:2: unknown section [runtme]; did you mean [runtime]?");
	expect_refusal("[prot a]", "f:1: unknown section [prot a]; did you mean [port NAME]?");
	expect_refusal("[runtime", "f:1: '[runtime' is not a section");
	expect_refusal("[runtime] poll = busy", "f:1: '[runtime] poll = busy' is not a section");
	expect_refusal("[port]", "f:1: '' is not a port's name");
	expect_refusal("[port a]", "f:1: device: [port a] has none");
	expect_refusal("[port a]\ndevice = tap:a", "f:1: address: [port a] has none");
	expect_refusal("[runtime]\n[RUNTIME]", "f:2: this section already began on line 1");
	expect_refusal(PORT "[port A]", "f:4: this section already began on line 1");
	expect_refusal("[runtime]\npoll busy\nx = 1", "f:2: 'poll busy' is not a setting");
	expect_refusal("[runtime]\ncores = 1,\n  2", "f:3: '2' is not a setting");
	expect_refusal("[runtime]\ncore = 1", "f:2: unknown key 'core'; did you mean 'cores'?");
	expect_refusal("[runtime]\nmtu = 9000", "f:2: mtu: this key is a port's");
	expect_refusal(PORT "poll = busy", "f:4: poll: this key is not a port's");
	expect_refusal(PORT "Address = 192.0.2.6/24", "f:4: address: already set on line 3");
	expect_refusal("[runtime]\ncores = ; later", "f:2: cores: the value is empty");

	for (int i = 0; i <= NIC_MAX_PORTS; i++)
		sprintf(text + strlen(text), "[port p%d]\n", i);
	expect_refusal(text, "f:9: a file has at most 8 ports");
	snprintf(text, sizeof(text), PORT "devargs = %0187d", 0);
	parse(text);
	snprintf(text, sizeof(text), PORT "devargs = %0188d", 0);
	expect_refusal(text, "f:4: the line has over 197 bytes");
}

static void test_bad_values(void **state UNUSED)
{
	expect_refusal("[runtime]\nversion = 2", "f:2: version: this release reads version 1");
	expect_refusal("[runtime]\ncores = 9-2", "f:2: cores: '9-2' is not a list of cores");
	expect_refusal("[runtime]\ncores = 1 2", "f:2: cores: '1 2' is not a list of cores");
	expect_refusal("[runtime]\ncores = 1024", "f:2: cores: '1024' is not a list of cores");
	expect_refusal("[runtime]\ncores = 0-128", "f:2: cores: 129 cores are too many");
	expect_refusal("[runtime]\nshards = 0", "f:2: shards: '0' is not a whole number from 1");
	expect_refusal("[runtime]\nmemory = 8192", "f:2: memory: '8192' is not a size from 32M");
	expect_refusal("[runtime]\nhugepages = 4M", "f:2: hugepages: '4M' is not one of auto, 2M");
	expect_refusal("[port a]\ndevice = eth0", "f:2: device: 'eth0' is not a device");
	expect_refusal("[port a]\ndevice = 3b:20.0", "f:2: device: '3b:20.0' is not a device");
	expect_refusal("[port a]\ndevice = tap:../x", "f:2: device: '../x' is not an interface's");
	expect_refusal("[port a]\ndevice = memif:a,b", "f:2: device: 'a,b' is not a socket's path");
	expect_refusal("[port a]\ndevice = bond:tap:a,tap:b,tap:c,tap:d,tap:e",
		       "f:2: device: a bond has at most 4");
	expect_refusal("[port a]\naddress = 192.0.2.5", "f:2: address: 192.0.2.5 needs a prefix");
	expect_refusal("[port a]\naddress = 2001:db8::1/64", "f:2: address: '2001:db8::1' is not");
	expect_refusal("[port a]\naddress = 192.0.2.0/24",
		       "f:2: address: 192.0.2.0 is the network");
	expect_refusal("[port a]\naddress = 127.0.0.1/8", "f:2: address: 127.0.0.1 cannot be");
	expect_refusal(PORT "mac = 01:00:00:00:00:01", "f:4: mac: '01:00:00:00:00:01' is not");
	expect_refusal(PORT "mtu = 9,000", "f:4: mtu: '9,000' is not a whole number");
	expect_refusal(PORT "burst = 12", "f:4: burst: 12 is not a multiple of 8; use 16");
	expect_refusal(PORT "offloads = tso", "f:4: offloads: tso and lro need checksum");
	expect_refusal(PORT "offloads = off, tso", "f:4: offloads: 'off' stands alone");
	expect_refusal(PORT "devargs = a=1;note", "f:4: devargs: 'a=1;note' is not");
}

static void test_keys_that_disagree(void **state UNUSED)
{
	expect_refusal("[port a]\ndevice = af_xdp:a\naddress = 10.0.0.1/8\nmtu = 3301",
		       "f:4: mtu: af_xdp takes at most 3300");
	expect_refusal("[port a]\ndevice = bond:tap:a,tap:b\naddress = 10.0.0.1/8\nmtu = 1501",
		       "f:4: mtu: a bond of tap");
	expect_refusal("[port a]\ndevice = bond:af_xdp:a,af_xdp:b\naddress = 10.0.0.1/8",
		       "f:2: device: af_xdp devices cannot be bonded");
	expect_refusal(PORT "role = server", "f:4: role: only a memif");
	expect_refusal(PORT "queues = 2", "f:4: queues: each queue needs a shard");
	expect_refusal(PORT "gateway = 192.0.3.1", "f:4: gateway: 192.0.3.1 is outside the subnet");
	expect_refusal(PORT "host_address = 192.0.2.5/24", "f:4: host_address: 192.0.2.5 is the");
	expect_refusal(
		"[port a]\ndevice = 3b:00.0\naddress = 10.0.0.1/8\nhost_address = 10.0.0.2/8",
		"f:4: host_address: only a lone tap");
	expect_refusal(PORT "[port b]\ndevice = af_packet:a\naddress = 10.0.0.1/8",
		       "f:5: device: a is already used on line 2");
	expect_refusal("[port a]\ndevice = bond:3b:00.0,0000:3B:00.0\naddress = 10.0.0.1/8",
		       "f:2: device: 0000:3b:00.0 is already used on line 2");
	expect_refusal(PORT "[port b]\ndevice = tap:b\naddress = 192.0.2.5/25",
		       "f:6: address: 192.0.2.5 is already used on line 3");
	parse("[port a]\ndevice = 00:05.0\naddress = 10.0.0.7/32\ngateway = 10.0.0.1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_key),
		cmocka_unit_test(test_defaults),
		cmocka_unit_test(test_shards_go_round_the_cores),
		cmocka_unit_test(test_control_takes_the_cores_that_no_shard_has),
		cmocka_unit_test(test_a_core_that_the_host_lacks),
		cmocka_unit_test(test_devices),
		cmocka_unit_test(test_untidy_writing_reads_the_same),
		cmocka_unit_test(test_bad_structure),
		cmocka_unit_test(test_bad_values),
		cmocka_unit_test(test_keys_that_disagree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
