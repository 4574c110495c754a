#include "dataplane/port/runtime/links.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/logger.h"
#include "dataplane/port/device/bond.h"
#include "dataplane/port/device/kind.h"

#define GRACE_POLL_US 200

static void port_publish(struct port *port, unsigned set, unsigned clear)
{
	struct ports *ports = port->ports;
	unsigned before = port_flags(port), after = (before | set) & ~clear;

	if (after == before)
		return;
	/* Releases the device's set-up to port_flags. */
	atomic_store_explicit(&port->flags, after + PORT_CHANGE, memory_order_release);
	for (unsigned i = 0; i < ports->thread_count; i++)
		eventfd_write(ports->notice_fds[i], 1);
	if (((before ^ after) & PORT_LINK_UP) && ports->stage == PORTS_RUNNING)
		logger_write(after & PORT_LINK_UP ? LOGGER_INFO : LOGGER_WARN,
			     "port %s: the link is %s", port->config->name,
			     after & PORT_LINK_UP ? "up" : "down");
}

void port_check_link(struct port *port)
{
	struct device *device = &port->devices[0];
	struct rte_eth_link link;

	if (!(port_flags(port) & PORT_USABLE) || rte_eth_link_get_nowait(port->id, &link) != 0)
		return;

	bool up = link.link_status;
	if (port->bonded)
		up = bond_link_up(port);
	else if (device->kind->link_up)
		up = device->kind->link_up(device);

	/* Virtual devices make up a speed. */
	bool has_speed =
		up && device->kind->physical && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN;
	atomic_store_explicit(&port->speed_mbps, has_speed ? link.link_speed : 0,
			      memory_order_relaxed);
	port_publish(port, up ? PORT_LINK_UP : 0, up ? 0 : PORT_LINK_UP);
}

void ports_wait_for_threads(struct ports *ports)
{
	uint64_t token = rte_rcu_qsbr_start(ports->readers);

	/* Not DPDK's own wait, which spins: the thread may need this very core. */
	while (!rte_rcu_qsbr_check(ports->readers, token, false))
		usleep(GRACE_POLL_US);
}

void port_pause(struct port *port)
{
	/* A bond's link may outlast the member that is being worked on. */
	port_publish(port, 0, PORT_USABLE | (port->bonded ? 0 : PORT_LINK_UP));
	pthread_mutex_unlock(&port->ports->lock);
	ports_wait_for_threads(port->ports);
	pthread_mutex_lock(&port->ports->lock);
}

void port_resume(struct port *port)
{
	port_publish(port, PORT_USABLE, 0);
}

void port_give_up(struct port *port, const struct error *error)
{
	logger_error("port %s is out of use until a restart: %s", port->config->name, error->text);
	port_publish(port, 0, PORT_LINK_UP);
}
