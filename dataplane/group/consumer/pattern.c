#include "dataplane/group/consumer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

#define MESSAGE_SIZE 256

/* Enough for some 680 alternatives at once. */
#define WORKSPACE_INTS 4096

/* What compiling costs for each byte of a pattern, in steps. */
#define COMPILING_STEPS 16

#define OPTIONS \
	(PCRE2_ANCHORED | PCRE2_AUTO_CALLOUT | PCRE2_NO_AUTO_POSSESS | PCRE2_NEVER_BACKSLASH_C)

#define TOO_COSTLY "The regular expression takes too long to match against the topics."

/* Whether this follows "(" in a group that RE2 has: a plain one, a named one, or flags. */
static bool is_plain_group(const uint8_t *next, const uint8_t *end)
{
	size_t left = (size_t)(end - next);

	if (left < 2 || (next[0] != '?' && next[0] != '*'))
		return true;
	if (next[0] == '*' || left < 3)
		return false;
	if (next[1] == '<')
		return next[2] != '=' && next[2] != '!' && next[2] != '*';
	if (next[1] == 'P')
		return next[2] == '<';
	if (next[1] == '-')
		next++;
	return next[1] && strchr(":imsU", next[1]);
}

/* Lookaround, recursion and the like, which RE2 lacks because they cannot run in linear time. */
static bool has_foreign_group(struct slice pattern)
{
	const uint8_t *end = pattern.data + pattern.size;
	bool in_class = false;

	for (const uint8_t *next = pattern.data; next < end;) {
		uint8_t character = *next++;

		if (character == '\\' && next < end && *next++ == 'g')
			return true;
		if (character == '[' || character == ']')
			in_class = character == '[';
		if (character == '(' && !in_class && !is_plain_group(next, end))
			return true;
	}
	return false;
}

static const char *compile(struct slice pattern, pcre2_code **code, struct arena *scratch)
{
	uint32_t references = 0;
	PCRE2_SIZE position;
	int error;

	if (pattern.size > PATTERN_SIZE_MAX)
		return "The regular expression is longer than 8192 bytes.";
	*code = pcre2_compile(pattern.data, pattern.size, OPTIONS, &error, &position, NULL);
	if (!*code) {
		char *message = SCRATCH_ARRAY(scratch, char, MESSAGE_SIZE);
		PCRE2_UCHAR cause[MESSAGE_SIZE / 2];

		pcre2_get_error_message(error, cause, sizeof(cause));
		snprintf(message, MESSAGE_SIZE,
			 "The regular expression is invalid at byte %zu: %s.", position, cause);
		return message;
	}
	pcre2_pattern_info(*code, PCRE2_INFO_BACKREFMAX, &references);
	return references > 0 || has_foreign_group(pattern)
		       ? "The regular expression has a back reference or a group that RE2 lacks."
		       : NULL;
}

static int spend_step(pcre2_callout_block *block UNUSED, void *steps)
{
	return --*(int64_t *)steps < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static const char *match_topics(const pcre2_code *code, const struct image *image, int64_t *steps,
				const struct topic_image **matches, size_t *count)
{
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	int workspace[WORKSPACE_INTS];
	bool failed = false;

	ASSERT(context && data);
	pcre2_set_callout(context, spend_step, steps);
	image_for_each_topic(topic, image) {
		int result = pcre2_dfa_match(code, topic->name.data, topic->name.size, 0, 0, data,
					     context, workspace, ARRAY_SIZE(workspace));

		/* The longest match comes first. */
		if (result >= 0 && pcre2_get_ovector_pointer(data)[1] == topic->name.size)
			matches[(*count)++] = topic;
		failed = --*steps < 0 || (result < 0 && result != PCRE2_ERROR_NOMATCH);
		if (failed)
			break;
	}
	pcre2_match_data_free(data);
	pcre2_match_context_free(context);
	return failed ? TOO_COSTLY : NULL;
}

const char *pattern_match(struct slice pattern, const struct image *image, int64_t *steps,
			  const struct topic_image **matches, size_t *count, struct arena *scratch)
{
	pcre2_code *code = NULL;

	if (pattern.size == 0)
		return NULL;
	*steps -= (int64_t)pattern.size * COMPILING_STEPS;

	const char *fault = *steps < 0 ? TOO_COSTLY : compile(pattern, &code, scratch);
	if (!fault)
		fault = match_topics(code, image, steps, matches, count);
	pcre2_code_free(code);
	return fault;
}

const char *pattern_fault(struct slice pattern, const struct image *image, struct arena *scratch)
{
	/* It must leave room for the patterns of the group's other members. */
	int64_t steps = PATTERN_STEPS / 2;
	size_t count = 0;

	return pattern_match(
		pattern, image, &steps,
		SCRATCH_ARRAY(scratch, const struct topic_image *, image->topics.count), &count,
		scratch);
}
