/* The table of a host's NICs that `millrace nic list` prints. */
#pragma once

#include <stdio.h>

#include "nic-config/host/host.h"

int nic_inventory_print(struct host *host, FILE *to, struct error *error) MUST_USE;
