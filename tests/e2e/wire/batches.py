"""Builds record batches, good and bad, and reads them from a fetch or from segment files."""

import struct
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import google_crc32c

from tests.e2e.wire.compression import CODECS, COMPRESS, DECOMPRESS
from tests.e2e.wire.primitives import Reader, WireError, varint

HEADER = struct.Struct(">qiibIhiqqqhii")
PREFIX_SIZE = 12
CRC_START = 21

LOG_APPEND_TIME = 0x08
TRANSACTIONAL = 0x10
CONTROL = 0x20

# In the past, yet too recent for a record or its producer's state to expire.
BASE_TIME = int(time.time() - 600) * 1000


class Header(NamedTuple):
    base_offset: int = 0
    length: int = 0
    leader_epoch: int = -1
    magic: int = 2
    crc: int = 0
    attributes: int = 0
    last_offset_delta: int = 0
    base_timestamp: int = BASE_TIME
    max_timestamp: int = BASE_TIME
    producer_id: int = -1
    producer_epoch: int = -1
    base_sequence: int = -1
    record_count: int = 0


@dataclass(frozen=True)
class Record:
    value: bytes | None
    key: bytes | None = None
    headers: tuple[tuple[bytes | None, bytes | None], ...] = ()
    timestamp: int = BASE_TIME
    offset: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Batch:
    header: Header
    payload: bytes

    @property
    def codec(self):
        return CODECS[self.header.attributes & 7]

    @property
    def next_offset(self):
        return self.header.base_offset + self.header.last_offset_delta + 1

    @property
    def records(self):
        reader = Reader(DECOMPRESS[self.codec](self.payload))
        records = [_read_record(reader, self.header) for _ in range(self.header.record_count)]
        reader.finish()
        return records


def _sized(data):
    return varint(-1) if data is None else varint(len(data)) + data


def encode_record(record, offset_delta=0, base_timestamp=BASE_TIME):
    deltas = varint(record.timestamp - base_timestamp) + varint(offset_delta)
    headers = b"".join(_sized(name) + _sized(value) for name, value in record.headers)
    contents = _sized(record.key) + _sized(record.value) + varint(len(record.headers)) + headers
    return _sized(b"\0" + deltas + contents)


def wrap(payload, count, codec="none", **stated):
    """A batch around any bytes. Its header is right, but for the fields that are stated."""
    header = Header(
        length=HEADER.size - PREFIX_SIZE + len(payload),
        attributes=CODECS.index(codec),
        last_offset_delta=count - 1,
        record_count=count,
    )._replace(**stated)
    crc = google_crc32c.value(HEADER.pack(*header)[CRC_START:] + payload)
    return HEADER.pack(*header._replace(crc=stated.get("crc", crc))) + payload


def build(*items, codec="none", compress=None, **stated):
    """A batch of records, each given as a Record or as its value."""
    records = [item if isinstance(item, Record) else Record(item) for item in items]
    base = records[0].timestamp
    plain = b"".join(encode_record(record, index, base) for index, record in enumerate(records))
    times = {"base_timestamp": base, "max_timestamp": max(record.timestamp for record in records)}
    return wrap((compress or COMPRESS[codec])(plain), len(records), codec, **times | stated)


def _read_sized(reader):
    size = reader.varint()
    return None if size == -1 else reader.take(size)


def _read_record(outer, header):
    reader = Reader(outer.take(outer.varint()))
    reader.take(1)
    timestamp = header.base_timestamp + reader.varint()
    offset = header.base_offset + reader.varint()
    key, value = _read_sized(reader), _read_sized(reader)
    headers = tuple((_read_sized(reader), _read_sized(reader)) for _ in range(reader.varint()))
    reader.finish()
    return Record(value, key, headers, timestamp, offset)


def parse(data, whole=False):
    """Checks each batch's CRC. A fetch may end in part of a batch, unless `whole` is set."""
    reader, batches = Reader(data), []
    while reader.remaining >= HEADER.size:
        header = Header(*HEADER.unpack_from(data, reader.position))
        if PREFIX_SIZE + header.length > reader.remaining:
            break
        batch = reader.take(PREFIX_SIZE + header.length)
        if header.magic != 2 or header.crc != google_crc32c.value(batch[CRC_START:]):
            raise WireError(f"a batch is damaged: {header}")
        batches.append(Batch(header, batch[HEADER.size :]))
    if whole:
        reader.finish()
    return batches


def records_of(batches):
    return [record for batch in batches for record in batch.records]


def read_segments(data_folder, topic, partition):
    """The batches in a partition's files. Only a broker that has stopped has them all there."""
    segments = sorted((data_folder / f"{topic}-{partition}").glob("*.log"))
    return [batch for path in segments for batch in parse(path.read_bytes(), whole=True)]
