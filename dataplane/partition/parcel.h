/* An encoded message on its way into a stream, with extracts spliced in where its records go. */
#pragma once

#include "dataplane/partition/extract.h"
#include "protocol/writer.h"

/* It stands as `external` in a message's records. */
struct splice {
	struct splice *next;
	size_t position; /* it belongs after this many of the parcel's bytes */
	struct extract *extract;
};

/* A zeroed parcel is empty. */
struct parcel {
	uint8_t *bytes;
	size_t size, written;
	struct splice *splices; /* in order; the parcel owns their extracts */
	struct piece *piece;	/* of the first splice, once writing has reached it */
	size_t piece_written;
};

/* The size of the extracts that it still holds. */
size_t parcel_spliced_bytes(const struct parcel *parcel);

/* For encoding into `bytes`, once they and the splices are set. */
struct writer parcel_writer(struct parcel *parcel);

/* Writes what the stream has room for, adding that to `*moved`. True when nothing is left. */
bool parcel_write(struct parcel *parcel, struct stream *stream, struct shard *shard, size_t *moved);

/* Releases the extracts that were not written. */
void parcel_discard(struct parcel *parcel, struct shard *shard);
