/* What a stack counts. A packet that is discarded raises exactly one `drop_` counter. */
#pragma once

#include "base/counters.h"

#define NET_COUNTERS(X)                                                                          \
	X(frames_received, "Frames given to the stack")                                          \
	X(packets_sent, "Packets given to the device; a TSO packet counts once")                 \
	X(bytes_received, "Stream bytes received in order")                                      \
	X(bytes_sent, "Stream bytes sent for the first time")                                    \
	X(bytes_lent, "Payload bytes given to the device without a copy")                        \
	X(bytes_buffered, "Received bytes copied because they were refused or out of order")     \
	X(tso_packets, "Packets that the device was asked to segment")                           \
	X(device_full, "Flushes cut short because the device had no room")                       \
	X(arp_requests_sent, "ARP requests, announcements included")                             \
	X(arp_replies_sent, "ARP replies")                                                       \
	X(arp_failures, "Neighbors that did not answer")                                         \
	X(echo_replies_sent, "ICMP echo replies")                                                \
	X(connections_accepted, "Inbound connections established")                               \
	X(connections_opened, "Outbound connections established")                                \
	X(connections_reset, "Connections that the peer reset or refused")                       \
	X(connections_timed_out, "Connections given up on, half-open ones included")             \
	X(time_wait_evicted, "TIME_WAIT entries forgotten early to make room")                   \
	X(cookies_sent, "SYNs answered with a cookie")                                           \
	X(cookies_accepted, "Connections established from a cookie")                             \
	X(resets_sent, "Resets sent")                                                            \
	X(challenge_acks_sent, "ACKs that answered an unacceptable segment")                     \
	X(replies_limited, "Resets and challenge ACKs withheld by a rate limit")                 \
	X(replies_lost,                                                                          \
	  "Replies without a connection that found the device full or the link down")            \
	X(out_of_order, "Segments that arrived beyond a gap")                                    \
	X(retransmits, "Packets sent again")                                                     \
	X(recoveries, "Losses detected without a timeout")                                       \
	X(timeouts, "Retransmission timeouts")                                                   \
	X(spurious_recoveries, "Window reductions undone because nothing had been lost")         \
	X(loss_probes, "Tail loss probes")                                                       \
	X(window_probes, "Zero-window probes")                                                   \
	X(keepalive_probes, "Keepalive probes")                                                  \
	X(path_mtu_reductions, "Times that ICMP lowered a connection's segment size")            \
	X(writes_starved, "Writes cut short for want of pool")                                   \
	X(drop_frame_short, "Shorter than an Ethernet header")                                   \
	X(drop_other_mac, "For another MAC address, or from a group address")                    \
	X(drop_other_vlan, "On another VLAN")                                                    \
	X(drop_ethertype, "Neither ARP nor IPv4")                                                \
	X(drop_arp_malformed, "ARP that is short, of another kind or from an impossible sender") \
	X(drop_arp_conflict, "ARP from another host that claims our address")                    \
	X(drop_ip_malformed, "IPv4 with a bad version or length")                                \
	X(drop_ip_checksum, "IPv4 with a bad header checksum")                                   \
	X(drop_ip_other_address, "IPv4 for another address")                                     \
	X(drop_ip_source, "IPv4 from an address that is impossible or that no route leads to")   \
	X(drop_ip_fragment, "IPv4 fragments")                                                    \
	X(drop_ip_protocol, "Neither TCP nor ICMP")                                              \
	X(drop_icmp_malformed, "ICMP that is too short, or an echo too long to answer")          \
	X(drop_icmp_checksum, "ICMP with a bad checksum")                                        \
	X(drop_icmp_type, "ICMP of a type that the stack does not act on")                       \
	X(drop_icmp_unmatched, "ICMP errors that quote nothing in flight")                       \
	X(drop_icmp_limited, "Echo requests beyond the rate limit")                              \
	X(drop_tcp_malformed, "TCP with a bad header length, option or port")                    \
	X(drop_tcp_checksum, "TCP with a bad checksum")                                          \
	X(drop_tcp_flags, "TCP with flags that make no sense in the connection's state")         \
	X(drop_tcp_no_listener, "SYNs for a port with no listener")                              \
	X(drop_tcp_no_connection, "Other segments for no connection")                            \
	X(drop_tcp_bad_cookie, "ACKs with no valid cookie while cookies are in use")             \
	X(drop_tcp_connection_limit, "Handshakes beyond the limit on connections")               \
	X(drop_tcp_no_memory, "Handshakes that found the heap full")                             \
	X(drop_tcp_refused, "Connections that the listener turned away")                         \
	X(drop_tcp_old_timestamp, "Segments that failed PAWS")                                   \
	X(drop_tcp_duplicate, "Segments wholly received before, and probes")                     \
	X(drop_tcp_beyond_window, "Segments beyond the receive window")                          \
	X(drop_tcp_bad_ack, "Segments that acknowledge what was never sent, or is long past")    \
	X(drop_tcp_bad_reset, "Resets without the exact sequence number, or in TIME_WAIT")       \
	X(drop_tcp_bad_syn, "SYNs on an open connection")                                        \
	X(drop_tcp_after_fin, "Data beyond the peer's FIN")                                      \
	X(drop_tcp_no_buffer, "In-order data for a paused stream that found no pool")            \
	X(drop_tcp_reassembly_full, "Out-of-order data that found no room")

struct net_counters {
	NET_COUNTERS(COUNTER_FIELD)
};

extern const struct counter_table net_counter_table;
