/*
 * Text that a person wrote: settings files, and the numbers and names in them. Parsers take the
 * whole string or refuse it. Their messages quote the value and say what was expected; the caller
 * adds the file, line and key.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/*
 * Reads a file or pipe of at most `limit` bytes, as text_decode does. Messages name the path.
 * Returns the errno of a failed open, so that a caller can tell a missing file.
 */
int text_read_file(const char *path, size_t limit, char **text, struct error *error) MUST_USE;

/*
 * Makes a string that the caller frees, in which every line ends with "\n" alone, but perhaps the
 * last. A byte order mark is dropped, and UTF-16 that has one becomes UTF-8. Other bytes pass
 * unchanged, but for NUL, which is refused. Messages start "NAME:LINE".
 */
int text_decode(const char *name, const void *bytes, size_t size, char **text,
		struct error *error) MUST_USE;

/* Cuts white space from both ends, in place. That includes the no-break space of pasted text. */
char *text_trim(char *text);

/* A path without the slashes at its end. "/" stays. */
struct slice text_trim_slashes(struct slice path);

/* Decimal, with an optional sign. */
int text_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *value,
		       struct error *error) MUST_USE;

/* Bytes, or a whole number of K, M, G or T. "8G", "8 GB" and "8gib" are all 8 * 2^30. */
int text_parse_size(const char *text, uint64_t lowest, uint64_t highest, uint64_t *bytes,
		    struct error *error) MUST_USE;

/* true, yes, on or 1, and their opposites, in any letter case. */
int text_parse_boolean(const char *text, bool *value, struct error *error) MUST_USE;

/* Finds the text among `count` names, in any letter case. */
int text_parse_choice(const char *text, const char *const *names, size_t count, unsigned *index,
		      struct error *error) MUST_USE;

struct size_text {
	char text[24];
};

/* In the largest unit that divides it, such as "1536M", which text_parse_size reads back. */
struct size_text text_format_size(uint64_t bytes);

/* The search for what a misspelt word meant. Start with {.word = WORD}, then offer each name. */
struct text_nearest {
	const char *word;
	const char *name; /* borrowed; NULL while none is near enough to suggest */
	size_t distance;
};

void text_nearest_offer(struct text_nearest *nearest, const char *name);
