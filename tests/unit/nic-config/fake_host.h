/*
 * A host in a temporary folder, with a kernel that binds drivers and finds hugepages as Linux does.
 *
 * It has two NUMA nodes of four physical cores: node 0 has 0-3 and node 1 has 4-7, and the sibling
 * of core N is N + 8. The process is root, and the shards' usual cores, 5-7, are isolated.
 */
#pragma once

#include <stdio.h>

#include "nic-config/host/host.h"
#include "nic-config/nic_file.h"

#define ICE_0 "0000:3b:00.0"  /* eth2, node 1, a group of its own */
#define ICE_1 "0000:3b:00.1"  /* eth3, likewise */
#define BNXT_0 "0000:18:00.0" /* eth0, node 0, shares group 10 with the next */
#define BNXT_1 "0000:18:00.1" /* eth1 */
#define MLX5 "0000:af:00.0"   /* eth4, node 1 */
#define VIRTIO "0000:00:04.0" /* eth5, no node and no IOMMU */
#define DISK "0000:5e:00.0"

#define FAKE_INTERFACE_INDEX 4 /* of any name, in the namespace of the process */

struct fake_host {
	struct host host;
	char root[64];
	struct attachments attachments;
	long page_limit; /* the most that one pool can find */
	bool group_held;
	bool module_missing;
	unsigned stores;
	unsigned failing_store; /* counting from 1; 0 for none */
	bool keeps_failing;
	struct nic_file file;
	struct error error;
	FILE *report;
	char *report_text;
	size_t report_size;
};

/* The state of each test is a struct fake_host. */
int fake_host_set_up(void **state);
int fake_host_tear_down(void **state);
#define fake_host_test(test) \
	cmocka_unit_test_setup_teardown(test, fake_host_set_up, fake_host_tear_down)

/* These make the folders that the path needs. */
void fake_put(struct fake_host *fake, const char *text, const char *format, ...) PRINTF_LIKE(3);
void fake_link(struct fake_host *fake, const char *target, const char *format, ...) PRINTF_LIKE(3);
void fake_remove(struct fake_host *fake, const char *format, ...) PRINTF_LIKE(2);

void fake_set_driver(struct fake_host *fake, const char *address, const char *driver);
void fake_set_pages(struct fake_host *fake, int node, uint64_t page_bytes, long total, long unused);
void fake_attach(struct fake_host *fake, struct attachment attachment);

/* Parses the text as "f", into `file`. */
void fake_use_file(struct fake_host *fake, const char *text);

/* What was written to `report` since this was last called. Valid until the next call. */
const char *fake_take_report(struct fake_host *fake);

void expect_text(const char *text, const char *part);
