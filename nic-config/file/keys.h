/* The keys of a NIC file: their names, their ranges and where their values go. */
#pragma once

#include "nic-config/nic_file.h"

const char *nic_key_name(enum nic_key key);

/* Ignores letter case. Failing, it suggests the nearest name. */
int nic_key_find(const char *name, enum nic_key *key, struct error *error) MUST_USE;

/* These may change the value's text. */
int nic_key_set_runtime(struct nic_file *file, enum nic_key key, char *value,
			struct error *error) MUST_USE;
int nic_key_set_port(struct nic_port *port, enum nic_key key, char *value,
		     struct error *error) MUST_USE;
