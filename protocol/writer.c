#include "protocol/writer.h"

void write_float64(struct writer *writer, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	write_uint64(writer, bits);
}

void write_uuid(struct writer *writer, struct uuid id)
{
	write_raw(writer, (struct slice){id.bytes, sizeof(id.bytes)});
}

static inline void put_uvarint(struct writer *writer, uint32_t value)
{
	if (likely(value < 0x80))
		*writer_claim(writer, 1) = (uint8_t)value;
	else
		store_uvarint(writer_claim(writer, uvarint_size(value)), value);
}

void write_uvarint(struct writer *writer, uint32_t value)
{
	put_uvarint(writer, value);
}

void write_count(struct writer *writer, int32_t count, bool flexible, bool nullable)
{
	if (count < 0)
		count = nullable ? -1 : 0;
	if (flexible)
		put_uvarint(writer, (uint32_t)count + 1);
	else
		write_int32(writer, count);
}

void write_string(struct writer *writer, struct slice text, bool flexible, bool nullable)
{
	text.size = MIN(text.size, WIRE_STRING_LIMIT);

	int32_t length = !text.data && nullable ? -1 : (int32_t)text.size;
	if (flexible)
		put_uvarint(writer, (uint32_t)(length + 1));
	else
		write_int16(writer, (int16_t)length);
	write_raw(writer, text);
}

void write_bytes(struct writer *writer, struct slice bytes, bool flexible, bool nullable)
{
	ASSERT(bytes.size <= INT32_MAX);
	write_count(writer, bytes.data ? (int32_t)bytes.size : -1, flexible, nullable);
	write_raw(writer, bytes);
}

void write_records(struct writer *writer, struct records records, bool flexible, bool nullable)
{
	if (!records.external) {
		write_bytes(writer, records_bytes(records), flexible, nullable);
		return;
	}
	ASSERT(records.size <= INT32_MAX);
	write_count(writer, (int32_t)records.size, flexible, nullable);
	if (records.size)
		writer->gap(writer->owner, writer_bytes(writer).size, records.external,
			    records.size);
}

void write_tag(struct writer *writer, uint32_t tag, size_t size)
{
	ASSERT(size <= INT32_MAX);
	put_uvarint(writer, tag);
	put_uvarint(writer, (uint32_t)size);
}
