/*
 * What `prepare` changed, kept so that `release` can put it back. Records live under /run, so they
 * vanish at a reboot along with the changes themselves. Each is a line of words, of which the first
 * is its version, and is replaced whole.
 */
#pragma once

#include "nic-config/host/host.h"

#define RECORD_FOLDER "/run/millrace-nic"

struct record {
	bool exists;
	struct host_text words[2]; /* may be empty; no spaces */
};

/* A missing record is no error. */
int record_read(const struct host *host, const char *name, struct record *record,
		struct error *error) MUST_USE;

/* Removes the record if it is not to exist. */
int record_write(const struct host *host, const char *name, const struct record *record,
		 struct error *error) MUST_USE;

/* Keeps other writers out until the returned descriptor is closed. Never waits. */
int record_lock(const struct host *host, struct error *error) MUST_USE;
