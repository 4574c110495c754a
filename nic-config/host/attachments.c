/* Asks over netlink, because /proc/net has no IPv4 addresses, and only the main table's routes. */
#include "nic-config/host/attachments.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"

#define DUMP_BUFFER_SIZE (32 * KIB)
#define DUMP_ATTEMPTS 5

void attachments_add(struct attachments *attachments, const struct attachment *attachment)
{
	attachments->items =
		must_resize(attachments->items, attachments->count + 1, sizeof(*attachment));
	attachments->items[attachments->count++] = *attachment;
}

void attachments_free(struct attachments *attachments)
{
	free(attachments->items);
	*attachments = (struct attachments){0};
}

const struct attachment *attachments_on(const struct attachments *attachments,
					const char *interface)
{
	for (size_t i = 0; i < attachments->count; i++)
		if (!strcmp(attachments->items[i].interface, interface))
			return &attachments->items[i];
	return NULL;
}

static const struct nlattr *find_attribute(const struct nlmsghdr *message, size_t header_size,
					   uint16_t type)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, header_size)
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return NULL;
}

/* A missing attribute is the zero address. False for what does not count. */
static bool set_address(struct attachment *attachment, int family, const struct nlattr *attribute)
{
	struct in6_addr address = IN6ADDR_ANY_INIT;

	if (attribute)
		memcpy(&address, mnl_attr_get_payload(attribute),
		       MIN(sizeof(address), mnl_attr_get_payload_len(attribute)));
	if (family == AF_INET6 &&
	    (IN6_IS_ADDR_LINKLOCAL(&address) || IN6_IS_ADDR_MULTICAST(&address)))
		return false;
	return inet_ntop(family, &address, attachment->address, sizeof(attachment->address));
}

static void attach(struct attachments *attachments, struct attachment *attachment, unsigned index)
{
	if (!if_indextoname(index, attachment->interface))
		return;
	if (!attachment->is_route || !attachments_on(attachments, attachment->interface))
		attachments_add(attachments, attachment);
}

static int on_address(const struct nlmsghdr *message, void *attachments)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *local = find_attribute(message, sizeof(*header), IFA_LOCAL);
	struct attachment attachment = {.prefix_length = header->ifa_prefixlen};

	/* Where both are given, IFA_ADDRESS is the other end of the link. */
	if (!local)
		local = find_attribute(message, sizeof(*header), IFA_ADDRESS);
	if (set_address(&attachment, header->ifa_family, local))
		attach(attachments, &attachment, header->ifa_index);
	return MNL_CB_OK;
}

static int on_route(const struct nlmsghdr *message, void *attachments)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *output = find_attribute(message, sizeof(*header), RTA_OIF);
	const struct nlattr *hops = find_attribute(message, sizeof(*header), RTA_MULTIPATH);
	struct attachment route = {.is_route = true, .prefix_length = header->rtm_dst_len};

	if (header->rtm_type != RTN_UNICAST ||
	    !set_address(&route, header->rtm_family,
			 find_attribute(message, sizeof(*header), RTA_DST)))
		return MNL_CB_OK;
	if (output)
		attach(attachments, &route, mnl_attr_get_u32(output));
	if (!hops)
		return MNL_CB_OK;

	const struct rtnexthop *hop = mnl_attr_get_payload(hops);
	for (int left = mnl_attr_get_payload_len(hops);
	     left >= (int)sizeof(*hop) && RTNH_OK(hop, left);
	     left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop))
		attach(attachments, &route, hop->rtnh_ifindex);
	return MNL_CB_OK;
}

static int dump(uint16_t type, mnl_cb_t on_message, struct attachments *attachments)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	_Alignas(struct nlmsghdr) char buffer[DUMP_BUFFER_SIZE];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);

	if (!socket)
		return -errno;
	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	mnl_nlmsg_put_extra_header(request, sizeof(struct rtgenmsg));

	ssize_t result = mnl_socket_sendto(socket, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, on_message, attachments);
	}
	result = result < 0 ? -errno : 0;
	mnl_socket_close(socket);
	return (int)result;
}

int attachments_from_kernel(struct attachments *attachments, struct error *error)
{
	int result = -EINTR;

	/* A dump is interrupted when the table changes under it. */
	for (int attempt = 0; attempt < DUMP_ATTEMPTS && result == -EINTR; attempt++) {
		result = dump(RTM_GETADDR, on_address, attachments);
		if (result == 0)
			result = dump(RTM_GETROUTE, on_route, attachments);
		if (result < 0)
			attachments_free(attachments);
	}
	if (result < 0)
		return error_set(error, result, "cannot list the host's addresses and routes: %s",
				 strerror(-result));
	return 0;
}
