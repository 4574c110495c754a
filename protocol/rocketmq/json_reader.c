#include "protocol/rocketmq/json_reader.h"

#include <ctype.h>

#include "base/utf8.h"

struct fastjson_reader fastjson_reader_of(struct slice text, struct arena *arena)
{
	const uint8_t *start = text.data ? text.data : (const uint8_t *)"";

	return (struct fastjson_reader){.next = start, .end = start + text.size, .arena = arena};
}

void fastjson_fail(struct fastjson_reader *reader)
{
	reader->failed = true;
	reader->next = reader->end;
}

uint8_t fastjson_peek(struct fastjson_reader *reader)
{
	for (; reader->next < reader->end; reader->next++) {
		uint8_t next = *reader->next;

		if (likely(next > ' ') ||
		    (next != ' ' && next != '\n' && next != '\r' && next != '\t'))
			return next;
	}
	return 0;
}

bool fastjson_finish(struct fastjson_reader *reader)
{
	fastjson_peek(reader);
	return !reader->failed && reader->next == reader->end;
}

static bool take(struct fastjson_reader *reader, uint8_t character)
{
	bool there = fastjson_peek(reader) == character;

	reader->next += there;
	return there;
}

static bool expect(struct fastjson_reader *reader, uint8_t character)
{
	if (!take(reader, character))
		fastjson_fail(reader);
	return !reader->failed;
}

/* What lies between a string's quotes. A backslash is never the last of it. */
static struct slice scan_string(struct fastjson_reader *reader, bool *escaped)
{
	const uint8_t *start = reader->next + 1;

	for (const uint8_t *at = start; at < reader->end; at++) {
		if (*at == '"') {
			reader->next = at + 1;
			return (struct slice){start, (size_t)(at - start)};
		}
		if (unlikely(*at == '\\') && at + 1 < reader->end) {
			*escaped = true;
			at++;
		}
	}
	fastjson_fail(reader);
	return (struct slice){0};
}

/* Moves past the escape, and past both of a surrogate pair. Negative if it is not an escape. */
static int32_t take_escape(const uint8_t **at, const uint8_t *end)
{
	static const char letters[] = "\"\\/'bfnrt", meanings[] = "\"\\/'\b\f\n\r\t";
	const char *letter = memchr(letters, (*at)[1], sizeof(letters) - 1);

	if (letter) {
		*at += 2;
		return meanings[letter - letters];
	}

	int32_t character = utf8_take_escape(at, end);

	return character == ESCAPE_UNPAIRED ? REPLACEMENT_CHARACTER : character;
}

/* No escape is shorter than what it stands for. */
static struct slice unescape(struct fastjson_reader *reader, struct slice written)
{
	const uint8_t *at = written.data, *end = at + written.size;
	uint8_t *text = arena_allocate(reader->arena, written.size, 1);
	size_t size = 0;

	while (text && at < end) {
		if (*at != '\\') {
			text[size++] = *at++;
			continue;
		}

		int32_t point = take_escape(&at, end);

		if (point < 0)
			break;
		size += utf8_store(text + size, point);
	}
	if (at == end)
		return (struct slice){text, size};
	fastjson_fail(reader);
	return (struct slice){0};
}

static bool is_word_character(uint8_t character)
{
	return isalnum(character) || character == '-' || character == '+' || character == '.' ||
	       character == '_';
}

/* What has no quotes. Empty, and a failure, if there is nothing of the kind. */
static struct slice scan_word(struct fastjson_reader *reader)
{
	struct slice word = {reader->next, 0};

	while (reader->next < reader->end && is_word_character(*reader->next))
		reader->next++;
	word.size = (size_t)(reader->next - word.data);
	if (!word.size)
		fastjson_fail(reader);
	return word;
}

static struct slice read_literal(struct fastjson_reader *reader)
{
	struct slice word = scan_word(reader);

	if (word.size && (isdigit(word.data[0]) || word.data[0] == '-' ||
			  slice_equal(word, SLICE("true")) || slice_equal(word, SLICE("false"))))
		return word;
	if (!slice_equal(word, SLICE("null")))
		fastjson_fail(reader);
	return (struct slice){0};
}

struct slice fastjson_read_text(struct fastjson_reader *reader)
{
	if (fastjson_peek(reader) != '"')
		return read_literal(reader);

	bool escaped = false;
	struct slice written = scan_string(reader, &escaped);

	return escaped && written.data ? unescape(reader, written) : written;
}

bool fastjson_parse_integer(struct slice text, int64_t *value)
{
	bool negative = text.size && text.data[0] == '-';
	size_t first = negative || (text.size && text.data[0] == '+');
	int64_t sum = 0;

	for (size_t i = first; i < text.size; i++) {
		int digit = text.data[i] - '0';

		if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
			return false;
	}
	if (text.size > first)
		*value = sum;
	return text.size > first;
}

int64_t fastjson_read_int64(struct fastjson_reader *reader)
{
	struct slice text = fastjson_read_text(reader);
	int64_t value = 0;

	if (text.data && !fastjson_parse_integer(text, &value))
		fastjson_fail(reader);
	return value;
}

int32_t fastjson_read_int32(struct fastjson_reader *reader)
{
	int64_t value = fastjson_read_int64(reader);

	if (value >= INT32_MIN && value <= INT32_MAX)
		return (int32_t)value;
	fastjson_fail(reader);
	return 0;
}

bool fastjson_read_bool(struct fastjson_reader *reader)
{
	struct slice text = fastjson_read_text(reader);
	bool value = slice_equal(text, SLICE("true"));

	if (text.data && !value && !slice_equal(text, SLICE("false")))
		fastjson_fail(reader);
	return value;
}

bool fastjson_enter(struct fastjson_reader *reader, uint8_t bracket)
{
	if (fastjson_peek(reader) == 'n') {
		read_literal(reader);
		return false;
	}
	if (++reader->depth > FASTJSON_DEPTH_MAX)
		fastjson_fail(reader);
	reader->opened = true;
	return expect(reader, bracket);
}

static bool has_more(struct fastjson_reader *reader, uint8_t closing)
{
	bool first = reader->opened;

	reader->opened = false;
	if (take(reader, closing)) {
		reader->depth--;
		return false;
	}
	return first ? !reader->failed : expect(reader, ',');
}

bool fastjson_next_item(struct fastjson_reader *reader)
{
	return has_more(reader, ']');
}

static struct slice read_key(struct fastjson_reader *reader)
{
	uint8_t first = fastjson_peek(reader);
	const uint8_t *start = reader->next;

	if (first == '"')
		return fastjson_read_text(reader);
	if (first != '{')
		return scan_word(reader);
	fastjson_skip(reader);
	return (struct slice){start, (size_t)(reader->next - start)};
}

bool fastjson_next_member(struct fastjson_reader *reader, struct slice *key)
{
	if (!has_more(reader, '}'))
		return false;
	*key = read_key(reader);
	return expect(reader, ':');
}

void fastjson_skip(struct fastjson_reader *reader)
{
	uint8_t first = fastjson_peek(reader);
	bool escaped;

	if (first == '{') {
		fastjson_for_each_member(key, reader)
			fastjson_skip(reader);
	} else if (first == '[') {
		fastjson_for_each_item(reader)
			fastjson_skip(reader);
	} else if (first == '"') {
		scan_string(reader, &escaped);
	} else {
		read_literal(reader);
	}
}
