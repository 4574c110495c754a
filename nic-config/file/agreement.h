/* The rules that span several keys of a NIC file. */
#pragma once

#include "nic-config/nic_file.h"

/* Fails on the first port that lacks a key, or whose keys contradict each other or another's. */
int nic_ports_agree(const struct nic_file *file, struct error *error) MUST_USE;
