#include "dataplane/port/device/interface.h"

#include <dirent.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/check.h"
#include "dataplane/port/device/kind.h"

static int control(const char *name, unsigned long command, struct ifreq *request)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	snprintf(request->ifr_name, sizeof(request->ifr_name), "%.*s", IFNAMSIZ - 1, name);

	int result = ioctl(fd, command, request) < 0 ? -errno : 0;
	close(fd);
	return result;
}

bool interface_link_up(const char *name)
{
	struct ethtool_value carrier = {.cmd = ETHTOOL_GLINK};
	struct ifreq request = {.ifr_data = (void *)&carrier};

	/* IFF_RUNNING can lag the carrier by a second. */
	if (control(name, SIOCETHTOOL, &request) == 0)
		return carrier.data;
	return control(name, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING);
}

uint64_t interface_send_drops(const char *name)
{
	struct ifaddrs *all;
	uint64_t drops = 0;

	if (getifaddrs(&all) < 0)
		return 0;
	for (struct ifaddrs *at = all; at; at = at->ifa_next)
		if (at->ifa_data && !strcmp(at->ifa_name, name))
			drops = ((struct rtnl_link_stats *)at->ifa_data)->tx_dropped;
	freeifaddrs(all);
	return drops;
}

int interface_mtu(const char *name)
{
	struct ifreq request = {0};
	int result = control(name, SIOCGIFMTU, &request);

	return result < 0 ? result : request.ifr_mtu;
}

struct interface_queues interface_queues(const char *name)
{
	struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
	struct ifreq request = {.ifr_data = (void *)&channels};

	if (control(name, SIOCETHTOOL, &request) < 0)
		return (struct interface_queues){0};
	return (struct interface_queues){channels.combined_count, channels.rx_count};
}

int interface_set_mtu(const char *name, unsigned mtu)
{
	return control(name, SIOCSIFMTU, &(struct ifreq){.ifr_mtu = mtu});
}

int interface_set_queue_length(const char *name, unsigned packets)
{
	return control(name, SIOCSIFTXQLEN, &(struct ifreq){.ifr_qlen = packets});
}

static int set_ipv4(const char *name, unsigned long command, uint32_t value)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htobe32(value)};
	struct ifreq request = {0};

	memcpy(&request.ifr_addr, &address, sizeof(address));
	return control(name, command, &request);
}

int interface_set_address(const char *name, struct nic_address address)
{
	int result = set_ipv4(name, SIOCSIFADDR, address.ip);

	return result < 0 ? result : set_ipv4(name, SIOCSIFNETMASK, nic_address_mask(address));
}

int interface_check(struct device *device, struct error *error)
{
	const char *name = device->config->name;
	unsigned wanted = device->port->config->mtu;
	int mtu = interface_mtu(name);

	if (mtu < 0)
		return port_fail(device->port, NIC_KEY_DEVICE, error, mtu,
				 "there is no interface %s; 'ip link' lists them", name);
	if ((unsigned)mtu < wanted)
		return port_fail(device->port, NIC_KEY_MTU, error, -EINVAL,
				 "%s has an MTU of %d; run 'ip link set %s mtu %u', or lower this",
				 name, mtu, name, wanted);
	return 0;
}

int interface_check_access(struct device *device, int family, struct error *error)
{
	int fd = socket(family, SOCK_RAW | SOCK_CLOEXEC, 0);
	int code = errno;

	if (fd >= 0)
		return close(fd);
	return port_fail(device->port, NIC_KEY_DEVICE, error, -code, "cannot open %s%s: %s; %s",
			 device->kind->prefix, device->config->name, strerror(code),
			 code == EPERM ? "run as root, or with CAP_NET_RAW and CAP_NET_ADMIN"
				       : "use a kernel that has this kind of socket");
}

int interface_claim(struct device *device, struct error *error)
{
	/* An abstract name is scoped as an interface is, and ends with its process. */
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "millrace/interface/%.*s",
		 IFNAMSIZ, device->config->name);
	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;

	int code = errno;
	if (fd >= 0)
		close(fd);
	if (code == EADDRINUSE)
		return port_fail(device->port, NIC_KEY_DEVICE, error, -EBUSY,
				 "another Millrace process is using %s; stop it, or name another",
				 device->config->name);
	return port_fail(device->port, NIC_KEY_DEVICE, error, -code, "cannot claim %s: %s",
			 device->config->name, strerror(code));
}

static bool is_socket_of(int fd, int family)
{
	int found;
	socklen_t size = sizeof(found);

	return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &found, &size) == 0 && found == family;
}

void socket_list_read(struct socket_list *list, int family)
{
	DIR *folder = opendir("/proc/self/fd");

	list->count = 0;
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (*entry->d_name != '.' && is_socket_of(fd, family) &&
		    list->count < ARRAY_SIZE(list->fds))
			list->fds[list->count++] = fd;
	}
	closedir(folder);
}

void socket_list_keep_new(struct socket_list *list, int family)
{
	struct socket_list before = *list;
	unsigned kept = 0, old = 0;

	socket_list_read(list, family);
	for (unsigned i = 0; i < list->count; i++) {
		while (old < before.count && before.fds[old] < list->fds[i])
			old++;
		if (old == before.count || before.fds[old] != list->fds[i])
			list->fds[kept++] = list->fds[i];
	}
	list->count = kept;
}
