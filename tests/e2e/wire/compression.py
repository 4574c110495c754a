"""Kafka's codecs. A codec's place in CODECS is its value in a batch's attributes."""

import gzip
import struct

import lz4.frame
import snappy
import zstandard

from tests.e2e.wire.primitives import Reader

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
XERIAL_HEADER = b"\x82SNAPPY\x00" + struct.pack(">ii", 1, 1)


def xerial_snappy(data, block_size=32 * 1024):
    starts = range(0, len(data), block_size)
    blocks = (snappy.compress(data[start : start + block_size]) for start in starts)
    return XERIAL_HEADER + b"".join(struct.pack(">i", len(block)) + block for block in blocks)


def _unsnappy(data):
    if not data.startswith(XERIAL_HEADER):
        return snappy.decompress(data)
    reader = Reader(data[len(XERIAL_HEADER) :])
    blocks = []
    while reader.remaining:
        blocks.append(snappy.decompress(reader.take(reader.number(">i"))))
    return b"".join(blocks)


COMPRESS = {
    "none": bytes,
    "gzip": gzip.compress,
    "snappy": xerial_snappy,
    "lz4": lambda data: lz4.frame.compress(data, block_linked=False),
    "zstd": zstandard.compress,
}

DECOMPRESS = {
    "none": bytes,
    "gzip": gzip.decompress,
    "snappy": _unsnappy,
    "lz4": lz4.frame.decompress,
    "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
}
