#include "base/utf8.h"

#include <ctype.h>

uint32_t utf8_take(struct slice *text)
{
	uint8_t lead = text->data[0];
	size_t length = lead < 0xc2 || lead > 0xf4 ? 1 : 2 + (lead >= 0xe0) + (lead >= 0xf0);
	uint32_t character = lead & (0x7f >> length);
	size_t taken = 1;

	while (taken < length && taken < text->size && (text->data[taken] & 0xc0) == 0x80)
		character = character << 6 | (text->data[taken++] & 0x3f);
	*text = (struct slice){text->data + taken, text->size - taken};
	if (lead < 0x80)
		return lead;
	return length > 1 && taken == length ? character : REPLACEMENT_CHARACTER;
}

size_t utf8_printable_size(const uint8_t *at, size_t left)
{
	static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};

	if (at[0] < 0x80)
		return at[0] >= ' ' && at[0] != 0x7f;

	size_t size = at[0] >= 0xf0 ? 4 : 2 + (at[0] >= 0xe0);
	uint32_t code = at[0] & (0x7fU >> size);

	if (at[0] < 0xc0 || at[0] > 0xf4 || size > left)
		return 0;
	for (size_t i = 1; i < size; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code < lowest[size] || code > 0x10ffff || (code & ~0x7ffU) == 0xd800 ? 0 : size;
}

size_t utf8_store(uint8_t *to, uint32_t character)
{
	static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
	size_t more = (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	for (size_t i = more; i > 0; i--, character >>= 6)
		to[i] = 0x80 | (character & 0x3f);
	to[0] = first_bits[more] | character;
	return more + 1;
}

/* The UTF-16 unit that "\uXXXX" stands for, or -1 if that is not what comes. */
static int32_t unit_at(const uint8_t *at, const uint8_t *end)
{
	int32_t unit = 0;

	if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
		return -1;
	for (int i = 2; i < 6; i++) {
		if (!isxdigit(at[i]))
			return -1;
		unit = unit << 4 | (isdigit(at[i]) ? at[i] - '0' : (at[i] | 0x20) - 'a' + 10);
	}
	return unit;
}

int32_t utf8_take_escape(const uint8_t **at, const uint8_t *end)
{
	int32_t high = unit_at(*at, end);

	if (high < 0)
		return ESCAPE_MALFORMED;
	*at += 6;
	if (high < 0xd800 || high > 0xdfff)
		return high;

	int32_t low = unit_at(*at, end);

	if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
		return ESCAPE_UNPAIRED;
	*at += 6;
	return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}
