#include "dataplane/port/runtime/keeper.h"

#include <rte_timer.h>
#include <sys/eventfd.h>

#include "base/check.h"
#include "base/logger.h"
#include "dataplane/port/device/ethdev.h"
#include "dataplane/port/device/kind.h"
#include "dataplane/port/device/tap.h"
#include "dataplane/port/queue/queue.h"
#include "dataplane/port/runtime/dpdk_log.h"
#include "dataplane/port/runtime/eal.h"
#include "dataplane/port/runtime/links.h"
#include "dataplane/port/runtime/memory.h"

#define TICK_MS 100
#define HURRIED_TICK_MS 1

static int plan_ports(struct ports *ports, struct error *error)
{
	ports_for_each(port, ports) {
		int result = port_plan(port, error);

		if (result < 0)
			return result;
	}
	return memory_choose_pages(ports, error);
}

static int start_port(struct port *port, struct error *error)
{
	int result = port_probe(port, error);

	for (unsigned i = 0; result == 0 && i < port->ports->thread_count; i++)
		result = queue_create(port, i, error);
	if (result == 0)
		result = port_start(port, error);
	if (result == 0) {
		port_resume(port);
		port_check_link(port);
	}
	return result;
}

static int start_ports(struct ports *ports, struct error *error)
{
	int result = 0;
	sigset_t held;

	/* ena's watchdog is a DPDK timer, which belongs to the thread that starts the port. */
	if (nic_file_has_device(ports->file, NIC_DEVICE_PCI))
		rte_timer_subsystem_init();
	tap_hold_signals(&held);
	ports_for_each(port, ports)
		if (result == 0)
			result = start_port(port, error);
	tap_release_signals(&held);
	return result;
}

/* Called with the lock, which it drops while it sleeps. */
static void wait_for_events(struct ports *ports)
{
	struct pollfd fds[1 + NIC_MAX_PORTS * NIC_MAX_MEMBERS * DEVICE_WATCHED_FDS];
	struct pollfd *next = fds + 1;
	bool hurried = false;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = (struct pollfd){i == 0 ? ports->keeper_fd : -1, POLLIN, 0};
	ports_for_each(port, ports) {
		port_for_each_device(device, port) {
			if (!device->kind->watch)
				continue;
			hurried |= device->kind->watch(device, next);
			next += DEVICE_WATCHED_FDS;
		}
	}
	pthread_mutex_unlock(&ports->lock);
	poll(fds, next - fds, hurried ? HURRIED_TICK_MS : TICK_MS);
	pthread_mutex_lock(&ports->lock);
}

static void reset_device(struct device *device)
{
	struct port *port = device->port;
	struct error error;

	logger_warn("port %s: resetting %s, at its request", port->config->name,
		    device->config->name);
	port_pause(port);
	if (port_reset(port, device, &error) == 0)
		port_resume(port);
	else
		port_give_up(port, &error);
}

static void tend_port(struct port *port)
{
	port_for_each_device(device, port) {
		if (device->kind->serve)
			device->kind->serve(device);
		if (atomic_exchange(&device->wants_reset, false))
			reset_device(device);
	}
	port_check_link(port);
}

static void set_stage(struct ports *ports, enum ports_stage stage)
{
	ports->stage = stage;
	pthread_cond_broadcast(&ports->stage_changed);
}

static void wait_for_stage(struct ports *ports, enum ports_stage stage)
{
	while (ports->stage < stage)
		pthread_cond_wait(&ports->stage_changed, &ports->lock);
}

static void tend_ports(struct ports *ports)
{
	dpdk_log_set_quiet(false);
	set_stage(ports, PORTS_RUNNING);
	while (ports->stage == PORTS_RUNNING) {
		ports_for_each(port, ports)
			tend_port(port);
		if (nic_file_has_device(ports->file, NIC_DEVICE_PCI))
			rte_timer_manage();
		wait_for_events(ports);
	}
	dpdk_log_set_quiet(true);
}

static void *keeper_run(void *argument)
{
	struct ports *ports = argument;
	struct error *error = &ports->open_error;

	/* If this fails the cores are not ours to use, and the caller's will do. */
	pthread_setaffinity_np(pthread_self(), sizeof(cpu_set_t), &ports->file->control_cores);
	pthread_setname_np(pthread_self(), "port-keeper");
	pthread_mutex_lock(&ports->lock);
	dpdk_log_start();

	bool has_dpdk = (ports->open_result = plan_ports(ports, error)) == 0 &&
			(ports->open_result = eal_start(ports, error)) == 0;
	if (has_dpdk && (ports->open_result = start_ports(ports, error)) == 0)
		tend_ports(ports);
	ports_for_each(port, ports) {
		atomic_store(&port->flags, 0);
		port_stop(port);
	}
	set_stage(ports, PORTS_STOPPED);
	wait_for_stage(ports, PORTS_CLOSING);
	pthread_mutex_unlock(&ports->lock);

	ports_for_each(port, ports)
		for (unsigned i = 0; i < ports->thread_count; i++)
			queue_destroy(port->queues[i]);
	if (has_dpdk)
		rte_eal_cleanup();
	return NULL;
}

int ports_start_thread(pthread_t *thread, void *(*run)(void *), void *argument, struct error *error)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int code = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code != 0)
		return error_set(error, -code, "cannot start a thread: %s; raise ulimit -u",
				 strerror(code));
	return 0;
}

int keeper_start(struct ports *ports, struct error *error)
{
	int result = ports_start_thread(&ports->keeper, keeper_run, ports, error);

	if (result < 0)
		return result;
	ports->has_keeper = true;
	pthread_mutex_lock(&ports->lock);
	wait_for_stage(ports, PORTS_RUNNING);
	pthread_mutex_unlock(&ports->lock);
	if (ports->open_result < 0)
		*error = ports->open_error;
	return ports->open_result;
}

void keeper_stop_ports(struct ports *ports)
{
	if (ports->stage == PORTS_RUNNING) {
		set_stage(ports, PORTS_STOPPING);
		eventfd_write(ports->keeper_fd, 1);
	}
	wait_for_stage(ports, PORTS_STOPPED);
}

void keeper_finish(struct ports *ports)
{
	if (!ports->has_keeper)
		return;
	pthread_mutex_lock(&ports->lock);
	ASSERT(ports->threads_running == 0);
	keeper_stop_ports(ports);
	set_stage(ports, PORTS_CLOSING);
	pthread_mutex_unlock(&ports->lock);
	pthread_join(ports->keeper, NULL);
}
