/*
 * The frame around each of our own records on disk. Integers are big-endian.
 *
 *   0 magic 4    4 CRC-32C of all that follows it 4    8 version 4    12 body size 4    16 body
 */
#pragma once

#include "protocol/reader.h"
#include "protocol/writer.h"

#define ENVELOPE_BYTES 16
#define ENVELOPE_VERSION 1
#define ENVELOPE_MAGIC(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

/* A writer for the body. `size` includes the frame. */
struct writer envelope_begin(void *space, size_t size);

/* Fills in the frame, and returns it with the body. */
struct slice envelope_end(const struct writer *writer, uint32_t magic);

/* Ignores bytes after the body. 0; -EBADMSG; or -EPROTONOSUPPORT for a later version. */
int envelope_open(struct slice bytes, uint32_t magic, struct reader *body) MUST_USE;
