/*
 * What the files of this folder share.
 *
 * The *keeper* is a thread on the control cores. It starts DPDK, sets up and stops the devices and
 * watches their links. Everything here is written by it before ports_open returns, and is constant
 * afterwards unless it says otherwise. The polling threads take no lock: the keeper takes a port
 * from them by clearing PORT_USABLE and waiting out a grace period.
 */
#pragma once

#include <pthread.h>

#include "dataplane/port/device/offloads.h"
#include "dataplane/port/port.h"
#include "dataplane/port/steering.h"
#include "nic-config/nic_file.h"

/* One device of the file: a port's own, or a member of its bond. */
struct device {
	const struct device_kind *kind;
	const struct nic_device *config;
	struct port *port;
	char name[RTE_ETH_NAME_MAX_LEN]; /* DPDK's, for a virtual device */
	uint16_t id;
	bool probed;
	atomic_bool wants_reset; /* set by DPDK's interrupt thread */
	void *state;		 /* the kind's */
};

enum port_flag {
	PORT_USABLE = 1 << 0, /* threads may call the device */
	PORT_LINK_UP = 1 << 1,
	PORT_CHANGE = 1 << 2, /* the bits from here up count changes, so that none is missed */
};

struct port {
	/* Frames that a kind sent past its driver, which therefore did not count them. */
	_Alignas(CACHE_LINE) atomic_uint_least64_t bypassed_packets;
	atomic_uint_least64_t bypassed_bytes;
	char padding[CACHE_LINE - 2 * sizeof(uint64_t)];

	struct ports *ports;
	const struct nic_port *config;
	unsigned index;
	struct device devices[NIC_MAX_MEMBERS];
	uint16_t id; /* DPDK's: the bond, or else the device */
	bool bonded; /* the bond exists */

	/* The plan, made before DPDK starts. A device's kind may adjust it. */
	unsigned queue_count;
	uint16_t rx_descriptors, tx_descriptors;
	uint16_t driver_mtu;   /* what DPDK is told, where its limit is not the device's */
	uint32_t buffer_bytes; /* of an mbuf, after its headroom */
	unsigned held_buffers; /* the most that the drivers keep for one queue pair */
	bool page_buffers;     /* each mbuf, with its headers, must fill one page */
	bool interrupts;       /* ask for receive interrupts */

	struct mac_address mac;
	struct offloads offloads;
	struct steering steering;
	struct queue *queues[NIC_MAX_SHARDS]; /* by thread */
	char device_text[NIC_MAX_MEMBERS * 128];
	char offloads_text[OFFLOADS_TEXT_SIZE];
	char driver[32];

	atomic_uint flags;
	atomic_uint speed_mbps;
};

enum ports_stage {
	PORTS_OPENING,
	PORTS_RUNNING,
	PORTS_STOPPING, /* no thread polls any more */
	PORTS_STOPPED,	/* the devices are closed */
	PORTS_CLOSING,
};

struct ports {
	struct port ports[NIC_MAX_PORTS];
	const struct nic_file *file;
	unsigned thread_count;
	unsigned count;

	size_t page_bytes;		/* of the hugepages in use; 0 for none */
	struct mail_system *mail;	/* NULL with one thread */
	struct rte_rcu_qsbr *readers;	/* the threads, by index */
	int notice_fds[NIC_MAX_SHARDS]; /* by thread: written when a port's flags change */

	_Atomic(struct capture *) capture; /* while threads are to record */
	struct capture *last_capture;	   /* the control thread's */

	pthread_t keeper;
	bool has_keeper;
	int keeper_fd; /* wakes it */

	/* Guards the rest, and any call to a running device but its bursts. */
	pthread_mutex_t lock;
	pthread_cond_t stage_changed;
	enum ports_stage stage;
	unsigned threads_running;
	int open_result;
	struct error open_error;
};

static inline unsigned port_flags(const struct port *port)
{
	/* Acquires the release in port_publish. */
	return atomic_load_explicit(&port->flags, memory_order_acquire);
}

/* The longest frame, with a VLAN tag and without the CRC. */
static inline uint32_t port_frame_bytes(const struct port *port)
{
	return port->config->mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN;
}

/* Declares `device`. */
#define port_for_each_device(device, port)            \
	for (struct device *device = (port)->devices; \
	     device < (port)->devices + (port)->config->device_count; device++)

/* Declares `port`. */
#define ports_for_each(port, all) \
	for (struct port *port = (all)->ports; port < (all)->ports + (all)->count; port++)

/* Sets the message, after the place of a key in the file, and gives `code`. */
#define port_fail(port, key, error, code, ...) \
	(error_format(error, __VA_ARGS__),     \
	 nic_file_blame((port)->ports->file, (port)->config, key, code, error), (code))
#define ports_fail(ports, key, error, code, ...)                                                  \
	(error_format(error, __VA_ARGS__), nic_file_blame((ports)->file, NULL, key, code, error), \
	 (code))
