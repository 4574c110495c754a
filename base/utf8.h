/* Characters in UTF-8, and the "\uXXXX" escapes of Java and JSON. */
#pragma once

#include "base/bytes.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Takes a character off text that is not empty. One that is cut short gives the replacement. */
uint32_t utf8_take(struct slice *text);

/* The size of the character here, or 0 if it is malformed or a control character. */
size_t utf8_printable_size(const uint8_t *at, size_t left);

/* Returns its size, which is at most 4. */
size_t utf8_store(uint8_t *to, uint32_t character);

#define ESCAPE_MALFORMED (-1)
#define ESCAPE_UNPAIRED (-2) /* half of a surrogate pair, which is moved past */

/* Moves past one escape, or two that are a surrogate pair, and gives the character. */
int32_t utf8_take_escape(const uint8_t **at, const uint8_t *end);
