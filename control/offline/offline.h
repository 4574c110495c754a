/* The metadata log of a lone broker that is stopped, for a tool that changes it. Calls block. */
#pragma once

#include "control/controller/proposal.h"

struct folders;
struct offline_log;

/* Borrows the settings and the folders, which are open and so locked. */
int offline_log_open(struct offline_log **opened, const struct settings *settings,
		     const struct folders *folders, struct error *error) MUST_USE;
void offline_log_close(struct offline_log *log);

/* Lasts until the next commit. */
const struct image *offline_log_image(const struct offline_log *log);

/* Finishes the proposal. Its records are durable on success, and may be on failure. */
int offline_log_commit(struct offline_log *log, struct proposal *proposal,
		       struct error *error) MUST_USE;
