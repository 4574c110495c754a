/*
 * Two brokers as a producer sees them, with Kafka's rules for sequences, and faults on demand. It
 * does no I/O. Topics "t" and "u" exist, "secret" is forbidden, and no other is known.
 */
#pragma once

#include "base/random.h"
#include "client/network/frames.h"
#include "protocol/codec.h"
#include "protocol/errors.h"

#define MODEL_BROKERS 2
#define MODEL_TOPICS 2
#define MODEL_PARTITIONS 3
#define MODEL_PRODUCERS 8
#define MODEL_REMEMBERED 5

enum fault_kind {
	FAULT_NONE,
	FAULT_REFUSE,	  /* answers `code`, and appends nothing */
	FAULT_FAIL_LATE,  /* appends, and then answers `code` */
	FAULT_CUT_BEFORE, /* closes the connection without appending */
	FAULT_CUT_AFTER,  /* appends, and closes it */
	FAULT_STALL, /* leaves the connection unread until `code` more Produce requests have come */
	FAULT_MOVE,  /* gives every partition to the other broker first */
	FAULT_THROTTLE, /* asks for `code` milliseconds of quiet */
	FAULT_WRONG_ID, /* these all append, and then garble the reply */
	FAULT_TRUNCATED,
	FAULT_HUGE_FRAME,
	FAULT_NO_ANSWER,
	FAULT_WRONG_PARTITION,
	FAULT_WRONG_OFFSET,
	FAULT_NOISE,
	FAULT_KINDS,
};

struct fault {
	enum fault_kind kind;
	int16_t code;
};

struct model_producer {
	bool known;
	int16_t epoch;
	uint32_t batch_count;
	struct {
		int32_t first, last;
		int64_t offset;
	} batches[MODEL_REMEMBERED];
};

struct model_log {
	int32_t leader, leader_epoch;
	uint32_t *ids; /* the first four bytes of each value */
	size_t count, batch_count;
	struct model_producer producers[MODEL_PRODUCERS];
};

struct model {
	uint16_t ports[MODEL_BROKERS];
	struct model_log logs[MODEL_TOPICS][MODEL_PARTITIONS];
	bool deleted[MODEL_TOPICS]; /* as far as Metadata tells */
	size_t largest_batch;	    /* max.message.bytes, or 0 */
	int16_t first_epoch;	    /* of a new producer id */
	int16_t identity_error;	    /* InitProducerId's answer */
	int16_t newest_version;	    /* of any API, or 0 */
	int64_t session_ms;	    /* a login's lifetime */
	int64_t append_time_ms;	    /* or 0 */
	struct fault script[16];    /* for the next Produce requests */
	size_t script_next, script_count;
	struct fault usual;			       /* after the script */
	struct fault (*choose)(struct random *random); /* instead of `usual` */
	struct random random;

	uint64_t requests[API_KEY_LIMIT], duplicates, producer_ids, violations;
	size_t largest_request;
	char client_id[32]; /* of the last request */
	struct byte_vector last_batch;
	struct heap heap;
	struct codecs codecs;
};

void model_init(struct model *model);
void model_destroy(struct model *model);

/* The fault for the next request, which is this frame's body. */
struct fault model_next_fault(struct model *model, struct slice request);

/* Appends the reply's frame, if there is one. False if the connection is to be closed. */
bool model_answer(struct model *model, int32_t broker, struct slice request, struct fault fault,
		  struct byte_vector *output);

/* Between the model's two files. */
struct produce_request;
struct produce_response;
int model_topic_index(struct slice name);
void model_produce(struct model *model, int32_t broker, const struct produce_request *request,
		   struct fault fault, struct produce_response *reply, struct arena *arena);
