/* The layout of every generated struct, written by describe.py, and random values to fit it. */
#pragma once

#include "base/random.h"
#include "protocol/wire.h"

enum shape_kind {
	SHAPE_FIXED,
	SHAPE_BOOL,
	SHAPE_SLICE,
	SHAPE_RECORDS,
	SHAPE_STRUCT,
};

struct shape_field {
	const char *name; /* NULL ends a list */
	const struct shape *item;
	size_t item_size;
	size_t offset;
	size_t count_offset; /* 0 unless it is an array */
	enum shape_kind kind;
	int16_t since, until, null_since;
	bool tagged;
	bool is_pointer;
};

struct shape {
	void (*init)(void *value);
	const struct shape_field *fields;
};

struct message_shape {
	const struct message_type *type; /* NULL ends the list */
	const struct shape *shape;
};

extern const struct message_shape message_shapes[];

struct sampler {
	struct random random;
	struct arena *arena;
	int16_t version;
};

/* Gives random values to the fields of the sampler's version, and defaults to the rest. */
void shape_fill(const struct shape *shape, void *value, struct sampler *sampler);

/* The name of a field that differs, or NULL. */
const char *shape_difference(const struct shape *shape, const void *a, const void *b,
			     int16_t version);
