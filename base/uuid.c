#include "base/uuid.h"

#include "base/random.h"

#define TEXT_LENGTH 22

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

struct uuid uuid_random(void)
{
	struct uuid id;

	do {
		random_secure(id.bytes, sizeof(id.bytes));
		/* RFC 9562 version 4, which also keeps it clear of the small reserved ids. */
		id.bytes[6] = (id.bytes[6] & 0x0f) | 0x40;
		id.bytes[8] = (id.bytes[8] & 0x3f) | 0x80;
	} while (uuid_format(id).text[0] == '-');
	return id;
}

struct uuid_text uuid_format(struct uuid id)
{
	struct uuid_text out = {{0}};

	for (size_t i = 0; i < TEXT_LENGTH; i++) {
		size_t byte = i * 6 / 8;
		unsigned next = byte + 1 < sizeof(id.bytes) ? id.bytes[byte + 1] : 0;
		unsigned pair = (unsigned)id.bytes[byte] << 8 | next;

		out.text[i] = alphabet[pair >> (10 - i * 6 % 8) & 63];
	}
	return out;
}

bool uuid_parse(const char *text, struct uuid *id)
{
	unsigned bits = 0;
	unsigned held = 0;
	size_t used = 0;

	if (strlen(text) != TEXT_LENGTH)
		return false;
	for (; *text; text++) {
		const char *digit = strchr(alphabet, *text);

		if (!digit)
			return false;
		bits = bits << 6 | (unsigned)(digit - alphabet);
		held += 6;
		if (held >= 8) {
			held -= 8;
			id->bytes[used++] = (uint8_t)(bits >> held);
		}
	}
	return true;
}
