/* The values that only a NIC file has. A parser may change the text that it is given. */
#pragma once

#include <netinet/in.h>

#include "nic-config/nic_file.h"

struct ip_text {
	char text[INET_ADDRSTRLEN];
};

struct ip_text nic_format_ip(uint32_t ip);

/* Whether it is 1 to `longest` letters, digits, '_', '.' or '-', and starts with no '.' or '-'. */
bool nic_is_name(const char *text, size_t longest);

int nic_parse_devices(char *text, struct nic_port *port, struct error *error) MUST_USE;
int nic_parse_ip(const char *text, uint32_t *ip, struct error *error) MUST_USE;
int nic_parse_address(char *text, struct nic_address *address, struct error *error) MUST_USE;
int nic_parse_mac(const char *text, uint8_t mac[6], struct error *error) MUST_USE;
int nic_parse_offloads(char *text, unsigned *offloads, struct error *error) MUST_USE;
int nic_parse_devargs(char *text, struct nic_port *port, struct error *error) MUST_USE;
