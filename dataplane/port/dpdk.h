/* DPDK's core headers. Include this before any other of them. */
#pragma once

#include "base/common.h"

/* DPDK has an NS_PER_S of its own, which is an int, and overflows where ours does not. */
#pragma push_macro("NS_PER_S")
#undef NS_PER_S
#include <rte_cycles.h>
#undef NS_PER_S
#pragma pop_macro("NS_PER_S")

#include <rte_ethdev.h>
#include <rte_rcu_qsbr.h>
#include <rte_ring.h>
