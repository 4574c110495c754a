#include "dataplane/net/icmp.h"

static bool flow_of_segment(const uint8_t *ip, const uint8_t *tcp, size_t size,
			    struct net_flow *flow)
{
	if (size < TCP_SIZE)
		return false;
	*flow = (struct net_flow){
		.peer_address = load_be32(ip + IPV4_SOURCE),
		.local_address = load_be32(ip + IPV4_DESTINATION),
		.peer_port = load_be16(tcp + TCP_AT_SOURCE),
		.local_port = load_be16(tcp + TCP_AT_DESTINATION),
	};
	return true;
}

static bool flow_of_packet(const uint8_t *ip, size_t size, struct net_flow *flow)
{
	size_t header_size = ipv4_header_size(ip, size);

	if (header_size == 0 || ipv4_is_fragment(ip))
		return false;
	if (ip[IPV4_PROTOCOL] == IPPROTO_TCP)
		return flow_of_segment(ip, ip + header_size, size - header_size, flow);
	return ip[IPV4_PROTOCOL] == IPPROTO_ICMP &&
	       icmp_quoted_segment(ip + header_size, size - header_size, flow);
}

enum net_class net_classify(const uint8_t *frame, size_t size, struct net_flow *flow)
{
	struct link_payload payload;

	if (!link_payload_parse(frame, size, &payload))
		return NET_CLASS_OTHER;
	if (payload.type == ETHERNET_TYPE_IP && flow_of_packet(payload.data, payload.size, flow))
		return NET_CLASS_FLOW;
	return payload.type == ETHERNET_TYPE_ARP ? NET_CLASS_ARP : NET_CLASS_OTHER;
}
