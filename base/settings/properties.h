/*
 * Java's properties format: "key=value", "key: value" or "key value", comments that start with # or
 * !, lines continued by a backslash, and backslash escapes. Unlike in Java, white space at the end
 * of a line means nothing, and the text is UTF-8.
 */
#pragma once

#include "base/error.h"

/* The strings point into the text. A result other than 0 ends the parse with that result. */
typedef int properties_visitor(void *context, const char *key, const char *value, unsigned line,
			       struct error *error);

/* Parses what text_decode gave, in place. `name` is for messages. */
int properties_parse(const char *name, char *text, properties_visitor *visit, void *context,
		     struct error *error) MUST_USE;
