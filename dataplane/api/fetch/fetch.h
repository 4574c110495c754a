/*
 * One Fetch request. It joins a session (join.c), waits until there is enough to send and reads it
 * (fetch.c), and reports on the partitions that have news (report.c).
 */
#pragma once

#include "dataplane/api/fetch/session.h"
#include "protocol/messages/fetch.h"

/* A cursor as it stood when reading began, and what was read for it. */
struct fetch_entry {
	struct fetch *fetch;
	struct fetch_cursor *cursor;
	struct partition_key key;
	int16_t error;
	struct partition_view view;
	bool readable;
	struct splice splice; /* its extract is NULL unless there are records */
};

struct fetch {
	struct request *request;
	struct fetch_session *session;
	bool incremental; /* the reply leaves out partitions that have no news */
	size_t min_bytes, max_bytes;

	bool due;      /* waits no longer */
	bool withheld; /* brings no records, as its quota is overdrawn */
	struct chore chore;
	struct timer deadline, backoff;

	/* Reading. */
	struct fetch_entry *entries;
	size_t entry_count, next_entry;
	size_t taken_bytes, promised_bytes;
	unsigned reads_out, empty_reads;
	bool starved, backed_off;
};

/* Sets the fetch's session. Returns an error for the whole request, or -ENOMEM. */
int fetch_join(struct fetch *fetch, const struct fetch_request *asked) MUST_USE;

/* Hands the entries' records to the request, and ends both it and the fetch. */
void fetch_report(struct fetch *fetch);

/* Ends the fetch's use of its session. */
void fetch_leave(struct fetch *fetch);
