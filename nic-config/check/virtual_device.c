/* Whether the kernel's side of a tap, af_packet or af_xdp device is in place. */
#include <linux/capability.h>

#include "nic-config/check/checker.h"
#include "nic-config/host/usage.h"

#define INTERFACE "/sys/class/net/%s"

static void check_tap(struct checker *checker, const char *name)
{
	const struct host *host = checker->host;

	checker_require(checker, CAP_NET_ADMIN);
	if (!host_has(host, "/dev/net/tun"))
		checker_report(
			checker, FINDING_UNMET, NIC_KEY_DEVICE,
			"there is no /dev/net/tun; run 'modprobe tun', or pass the file into "
			"the container");
	if (host_has(host, INTERFACE, name) && !host_has(host, INTERFACE "/tun_flags", name))
		checker_report(checker, FINDING_UNMET, NIC_KEY_DEVICE,
			       "the interface %s exists and is not a tap; choose another name",
			       name);
}

static void check_interface(struct checker *checker, const char *name)
{
	long flags = host_number(checker->host, INTERFACE "/flags", name);
	long mtu = host_number(checker->host, INTERFACE "/mtu", name);

	checker_require(checker, CAP_NET_RAW);
	if (flags < 0) {
		checker_report(checker, FINDING_UNMET, NIC_KEY_DEVICE,
			       "there is no interface %s; choose one from 'ip link'", name);
		return;
	}
	if (!(flags & IFF_UP))
		checker_report(checker, FINDING_WARNING, NIC_KEY_DEVICE,
			       "%s is down; run 'ip link set %s up'", name, name);
	if (mtu < (long)checker->port->mtu)
		checker_report(checker, FINDING_UNMET, NIC_KEY_MTU,
			       "%s has an MTU of %ld, and drops longer frames; run 'ip link set %s "
			       "mtu %u'",
			       name, mtu, name, checker->port->mtu);
}

static void check_xdp(struct checker *checker, const char *name)
{
	struct host_text reason = usage_of_interface(checker->host, &checker->attachments, name);

	checker_require(checker, CAP_NET_ADMIN);
	if (*reason.text)
		checker_report(
			checker, FINDING_IN_USE, NIC_KEY_DEVICE,
			"af_xdp takes the packets of %s from the host, and %s; choose another "
			"interface, or af_packet",
			name, reason.text);
}

void check_virtual_device(struct checker *checker, const struct nic_device *device)
{
	if (device->kind == NIC_DEVICE_TAP)
		check_tap(checker, device->name);
	if (device->kind == NIC_DEVICE_AF_PACKET || device->kind == NIC_DEVICE_AF_XDP)
		check_interface(checker, device->name);
	if (device->kind == NIC_DEVICE_AF_XDP)
		check_xdp(checker, device->name);
}
