/* The metadata log's folder: what the raft library keeps there, and our own marks beside it. */
#pragma once

#include "base/error.h"

/* Left by `millrace cluster recover`, until a controller has allowed for what may be lost. */
#define MARK_RECOVERED "recovered"
/* A broker that is no voter keeps no log. This tells its folder from one that has lost it. */
#define MARK_FOLLOWER "follower"

bool log_folder_has_entries(const char *path);

/* For a folder with no entries. Creates it durably, and clears what a start that was cut short
 * left. */
int log_folder_prepare(const char *path, struct error *error) MUST_USE;

int log_folder_mark(const char *path, const char *mark, struct error *error) MUST_USE;
bool log_folder_has_mark(const char *path, const char *mark);
void log_folder_unmark(const char *path, const char *mark);
