"""Batches, good and bad, each with the topic that it goes to and the error that it must get."""

import gzip
import random
import struct
import time
from dataclasses import dataclass, field

import lz4.frame
import snappy
import zstandard

from tests.e2e.wire.batches import (
    BASE_TIME,
    CONTROL,
    LOG_APPEND_TIME,
    Record,
    build,
    encode_record,
    wrap,
)
from tests.e2e.wire.compression import CODECS, COMPRESS, XERIAL_HEADER, xerial_snappy
from tests.e2e.wire.errors import Error
from tests.e2e.wire.primitives import varint

NOW = int(time.time() * 1000)
DAY = 86_400_000
# What Kafka answers when its code throws an exception that it does not expect.
UNEXPECTED = Error.UNKNOWN_SERVER_ERROR

COMPACTED = {"cleanup.policy": "compact"}
APPEND_TIME = {"message.timestamp.type": "LogAppendTime"}
BOUNDED = {"message.timestamp.before.max.ms": DAY, "message.timestamp.after.max.ms": DAY}
SMALL = {"max.message.bytes": 1000}


@dataclass(frozen=True)
class Case:
    name: str
    records: bytes
    error: Error = Error.NONE
    topic: dict = field(default_factory=dict)
    version: int = 12
    bad_records: tuple = ()
    kafka_error: Error | None = None  # where we differ on purpose
    repaired: bool = False  # Kafka stores records that contradict their header, and we do not


ONE = encode_record(Record(b"value"))
GOOD = build(b"value")
TEXT = [Record(b"%d bottles" % i * 40, b"key", ((b"h", None),), BASE_TIME - i) for i in range(400)]


def patched(data, position, replacement):
    return data[:position] + replacement + data[position + len(replacement) :]


def framing():
    invalid, corrupt = Error.INVALID_RECORD, Error.CORRUPT_MESSAGE
    yield Case("plain", GOOD)
    for size in (0, 11, 12, 17, 60, len(GOOD) - 1):
        yield Case(f"cut to {size}", GOOD[:size], invalid)
    for length in (-1, 0, 13):
        yield Case(f"length {length}", build(b"v", length=length), corrupt)
    yield Case("length beyond the end", build(b"v", length=2**30), invalid)
    yield Case(
        "length that overflows", build(b"v", length=2**31 - 1), invalid, kafka_error=UNEXPECTED
    )
    yield Case("shorter than a header", build(b"v", length=48)[:60], corrupt)
    for magic, error in ((0, invalid), (1, invalid), (3, corrupt), (-1, corrupt)):
        yield Case(f"magic {magic}", build(b"v", magic=magic), error)
    yield Case("two batches", GOOD + GOOD, invalid)
    yield Case("a few bytes more", GOOD + b"abc")
    yield Case("part of a second batch", GOOD + GOOD[:-1])
    yield Case("zeros after", GOOD + bytes(20), corrupt)
    old = Error.UNSUPPORTED_COMPRESSION_TYPE
    yield Case("zstd in version 6", build(b"v", codec="zstd"), old, version=6)
    yield Case("zstd in version 7", build(b"v", codec="zstd"), version=7)
    yield Case("to zstd in version 3", GOOD, topic={"compression.type": "zstd"}, version=3)
    yield Case("codec 5", build(b"v", attributes=5), UNEXPECTED)
    yield Case("codec 5, bad CRC", build(b"v", attributes=5, crc=1), corrupt)


def headers():
    invalid, large = Error.INVALID_RECORD, Error.MESSAGE_TOO_LARGE
    yield Case("bad CRC", build(b"v", crc=1), Error.CORRUPT_MESSAGE)
    yield Case("base offset", build(b"v", base_offset=5), invalid)
    yield Case("base offset, bad CRC", build(b"v", base_offset=5, crc=1), invalid)
    yield Case("any leader epoch", build(b"v", leader_epoch=77))
    yield Case("at the size limit", build(bytes(930)), topic=SMALL)
    yield Case("over the size limit", build(bytes(931)), large, SMALL)
    yield Case("too large, bad CRC", build(bytes(931), crc=1), large, SMALL)
    segment = {"max.message.bytes": 2**21, "segment.bytes": 2**20}
    yield Case("over a segment", build(bytes(2**20)), Error.RECORD_LIST_TOO_LARGE, segment)
    yield Case("no records", wrap(b"", 0), invalid)
    yield Case("negative count", wrap(ONE, -1), invalid)
    yield Case("last offset beyond the count", build(b"v", last_offset_delta=1), invalid)
    yield Case("negative last offset", build(b"v", last_offset_delta=-1), invalid)
    yield Case("control", build(b"v", attributes=CONTROL), invalid)
    yield Case("no sequence", build(b"v", producer_id=9, producer_epoch=0), invalid)
    yield Case("idempotent", build(b"v", producer_id=9, producer_epoch=0, base_sequence=0))
    yield Case("sequence without a producer", build(b"v", base_sequence=4))
    yield Case("delete horizon", build(b"v", attributes=0x40))


def record_of(contents):
    """A record whose deltas are zero."""
    return varint(3 + len(contents)) + bytes(3) + contents


NULL = varint(-1)
MALFORMED = {
    "fewer than the count": (ONE, 2),
    "more than the count": (ONE + ONE, 1),
    "a byte after the last": (ONE + b"\0", 1),
    "a cut record": (ONE[:-2], 1),
    "a record of size 0": (b"\0", 1),
    "a record of negative size": (NULL + ONE[1:], 1),
    "a record with room to spare": (record_of(NULL + NULL + varint(0) + b"x"), 1),
    "a key past the end": (record_of(varint(50) + b"k"), 1),
    "a value past the end": (record_of(NULL + varint(50) + b"v"), 1),
    "a negative header count": (record_of(NULL * 3), 1),
    "too many headers": (record_of(NULL + NULL + varint(2**30)), 1),
    "a null header key": (record_of(NULL + NULL + varint(1) + NULL + NULL), 1),
    "an endless key size": (record_of(b"\xff" * 6 + NULL + varint(0)), 1),
}
ODD_BUT_VALID = {
    "any negative size is null": record_of(varint(-7) + NULL + varint(0)),
    "a padded number": record_of(b"\x80\x80\x00" + NULL + varint(0)),
}


def to_another(codec):
    return {"compression.type": "lz4" if codec == "gzip" else "gzip"}


def structure(codec):
    compress = COMPRESS[codec]
    for name, (payload, count) in MALFORMED.items():
        yield Case(name, wrap(compress(payload), count, codec), Error.INVALID_RECORD)
    for name, payload in ODD_BUT_VALID.items():
        yield Case(name, wrap(compress(payload), 1, codec))
    endless = wrap(compress(b"\xff" * 6 + ONE), 1, codec)
    kafka_error = UNEXPECTED if codec == "none" else None
    yield Case("an endless record size", endless, Error.INVALID_RECORD, kafka_error=kafka_error)
    misnumbered = wrap(compress(ONE + encode_record(Record(b"second"), offset_delta=7)), 2, codec)
    yield Case(
        "misnumbered", misnumbered, Error.NONE if codec == "none" else UNEXPECTED, repaired=True
    )
    yield Case("misnumbered and recompressed", misnumbered, topic=to_another(codec))


def contents(codec):
    def at(*times, key=b"k", **stated):
        return build(*(Record(b"v", key, timestamp=t) for t in times), codec=codec, **stated)

    untimely, claimed = Error.INVALID_TIMESTAMP, CODECS.index(codec) | LOG_APPEND_TIME
    keyless = build(Record(b"v"), Record(None, b""), Record(b"v"), codec=codec)
    yield Case("no key", keyless, Error.INVALID_RECORD, COMPACTED, bad_records=(0, 2))
    yield Case("max timestamp missing", at(NOW, NOW + 5, NOW - 5, max_timestamp=-1))
    yield Case("max timestamp too high", at(NOW, max_timestamp=NOW + 9))
    yield Case("no timestamp", at(-1), topic=BOUNDED)
    yield Case("negative timestamp", at(-5))
    yield Case("negative and recompressed", at(-5), topic=to_another(codec), kafka_error=UNEXPECTED)
    early_and_late = at(NOW - 2 * DAY, NOW, NOW + 2 * DAY)
    yield Case("out of bounds", early_and_late, untimely, BOUNDED, bad_records=(0, 2))
    yield Case("bounds under append time", early_and_late, topic=BOUNDED | APPEND_TIME)
    both = build(Record(b"v", timestamp=NOW), Record(b"v", b"k", timestamp=1), codec=codec)
    yield Case("no key and early", both, untimely, BOUNDED | COMPACTED, bad_records=(0, 1))
    yield Case("claims append time", at(NOW, attributes=claimed))
    yield Case("claims it with none", at(-1, attributes=claimed), untimely, bad_records=(0,))
    yield Case("claims it there", at(NOW, attributes=claimed), untimely, APPEND_TIME, 12, (0,))


def recompression(codec):
    for target in ("uncompressed", *CODECS[1:]):
        yield Case(f"to {target}", build(*TEXT, codec=codec), topic={"compression.type": target})
    if codec != "none":
        topic = SMALL | {"compression.type": "uncompressed"}
        yield Case(
            "grows too large", build(bytes(2000), codec=codec), Error.MESSAGE_TOO_LARGE, topic
        )


def streams():
    def case(name, codec, payload, good=True, count=1):
        error = Error.NONE if good else UNEXPECTED
        return Case(f"{codec}: {name}", wrap(payload, count, codec), error)

    large = encode_record(Record(random.Random(1).randbytes(100_000).hex().encode()))
    head, tail = ONE[:5], ONE[5:]
    for codec in CODECS[1:]:
        yield case("not that format", codec, b"\xff" * 40, good=False)
        yield case("cut in half", codec, COMPRESS[codec](large)[:30_000], good=False)
        yield case("a large record", codec, COMPRESS[codec](large))

    yield case("two members", "gzip", gzip.compress(head) + gzip.compress(tail))
    yield case("bytes after", "gzip", gzip.compress(ONE) + b"junk")
    yield case("bad checksum", "gzip", gzip.compress(ONE)[:-8] + bytes(8), good=False)
    yield case("no trailer", "gzip", gzip.compress(ONE)[:-8], good=False)

    yield case("raw", "snappy", snappy.compress(large))
    yield case("tiny blocks", "snappy", xerial_snappy(ONE, block_size=2))
    yield case("two streams", "snappy", xerial_snappy(head) + xerial_snappy(tail))
    yield case("part of a size after", "snappy", xerial_snappy(ONE) + b"\0\0")
    yield case("version 0", "snappy", patched(xerial_snappy(ONE), 8, bytes(4)))
    yield case("negative size", "snappy", XERIAL_HEADER + struct.pack(">i", -2) + ONE, good=False)

    def frame(data=ONE, block_linked=False, **options):
        return lz4.frame.compress(data, block_linked=block_linked, **options)

    checked = frame(block_checksum=True, content_checksum=True)
    yield case("checksums", "lz4", checked)
    yield case("large blocks", "lz4", frame(large, block_size=lz4.frame.BLOCKSIZE_MAX4MB))
    yield case("bytes after", "lz4", frame() + b"junk")
    yield case("bad content checksum", "lz4", checked[:-4] + bytes(4))
    yield case("bad block checksum", "lz4", checked[:-12] + bytes(12), good=False)
    yield case("bad header checksum", "lz4", patched(frame(store_size=False), 6, b"\0"), good=False)
    yield case("linked blocks", "lz4", frame(large, block_linked=True), good=False)
    yield case("no end mark", "lz4", frame()[:-4], good=False)

    def unsized(window_log):
        """A frame of one raw block, whose header gives a window and no content size."""
        block_header = (len(ONE) << 3 | 1).to_bytes(3, "little")
        return b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3]) + block_header + ONE

    skippable = struct.pack("<II", 0x184D2A50, 3) + b"abc"
    yield case("no content size", "zstd", unsized(21))
    yield case("a window of 128 MiB", "zstd", unsized(27))
    yield case("a window of 256 MiB", "zstd", unsized(28), good=False)
    yield case("two frames", "zstd", zstandard.compress(head) + zstandard.compress(tail))
    yield case("a skippable frame", "zstd", skippable + zstandard.compress(ONE))
    yield case("bytes after", "zstd", zstandard.compress(ONE) + b"junk junk", good=False)


def all_cases():
    """By name."""
    cases = {case.name: case for group in (framing, headers, streams) for case in group()}
    for codec in CODECS:
        for group in (structure, contents, recompression):
            cases |= {f"{codec}: {case.name}": case for case in group(codec)}
    return cases
