/*
 * INI syntax, read by inih. Lines are tidied on their way in, because inih alone would take an
 * indented key as more of the value above, split a long line, and say nothing of an empty section.
 * A comment starts with ';' or '#', at the start of a line or after white space.
 */
#pragma once

#include "base/error.h"

/* The texts are trimmed, and the handler may change them. A failure ends the reading. */
struct ini_events {
	int (*section)(struct ini_events *events, char *title, struct error *error);
	int (*key)(struct ini_events *events, char *name, char *value, struct error *error);
	unsigned line; /* the one being read, or the one that failed */
};

/* `text` is as text_decode makes it. */
int ini_read(const char *text, struct ini_events *events, struct error *error) MUST_USE;
