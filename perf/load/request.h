/*
 * A Produce request that is encoded once, and then patched in place for each use. Small bodies are
 * copied into it, so that it leaves in one write. Large ones are lent from the payload's stock.
 */
#pragma once

#include "perf/load/payload.h"

struct request_slot {
	size_t index_position, head_position;
	const struct body *body;
};

/* A zeroed one is empty. */
struct request {
	const struct payload *payload;
	uint8_t *bytes;
	size_t size;
	struct request_slot *slots;
	uint32_t slot_count;
	bool lends;

	/* When it lends, pieces alternate: own bytes, a body, ... and own bytes last. */
	uint32_t pieces_left;
	size_t piece_written;
};

/* Makes it a request of `slot_count` batches. False if the loop failed. */
bool request_shape(struct request *request, const struct connection *connection,
		   const struct cluster *cluster, const struct topic *topic,
		   const struct payload *payload, uint32_t slot_count) MUST_USE;
void request_destroy(struct request *request);

static inline void request_fill(struct request *request, uint32_t index,
				const struct batch_name *name, int64_t wall_ms, uint64_t stamp_ns)
{
	struct request_slot *slot = &request->slots[index];

	store_be32(request->bytes + slot->index_position, name->partition);
	slot->body = payload_fill(request->payload, name, wall_ms, stamp_ns,
				  request->bytes + slot->head_position);
	if (!request->lends)
		memcpy(request->bytes + slot->head_position + request->payload->head_size,
		       slot->body->data, request->payload->body_size);
}

/* Starts writing it, once every slot is filled. */
void request_send(struct request *request, struct connection *connection);

/* Writes more, after `writable`. It may be filled again when no pieces are left. */
void request_continue(struct request *request, struct stream *stream);
