/* The check that `millrace config check` and `millrace serve` share. */
#pragma once

#include "base/settings/settings.h"
#include "nic-config/nic_file.h"

/* The one that `nic.config` names, which must be set. */
int config_load_nic_file(const struct settings *settings, struct nic_file *nic,
			 struct error *error) MUST_USE;

/* Whether the settings and their NIC file fit each other, on any host. */
int config_check_agreement(const struct settings *settings, const struct nic_file *nic,
			   struct error *error) MUST_USE;
