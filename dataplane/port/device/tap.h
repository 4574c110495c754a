/*
 * DPDK's tap driver has the kernel raise a realtime signal for every frame, and reads only after
 * one. That costs more than the read, interrupts any thread, and kills the process if the signals
 * back up. The driver polls instead when it finds no signal free, so we hold them while it looks.
 */
#pragma once

#include <signal.h>

/* Bracket the probing and starting of taps. */
void tap_hold_signals(sigset_t *held);
void tap_release_signals(const sigset_t *held);
