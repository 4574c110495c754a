"""Varints, and a reader that refuses to run past its end."""

import struct


class WireError(AssertionError):
    """The broker sent or stored bytes that do not follow the format."""


def unsigned_varint(value):
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def varint(value):
    return unsigned_varint(value << 1 if value >= 0 else ~(value << 1))


class Reader:
    def __init__(self, data):
        self.data = data
        self.position = 0

    @property
    def remaining(self):
        return len(self.data) - self.position

    def take(self, size):
        if not 0 <= size <= self.remaining:
            raise WireError(f"{size} bytes wanted at {self.position} of {len(self.data)}")
        self.position += size
        return self.data[self.position - size : self.position]

    def number(self, layout):
        return struct.unpack(layout, self.take(struct.calcsize(layout)))[0]

    def unsigned_varint(self):
        value = 0
        for shift in range(0, 70, 7):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise WireError(f"a varint does not end at {self.position}")

    def varint(self):
        value = self.unsigned_varint()
        return ~(value >> 1) if value & 1 else value >> 1

    def finish(self):
        if self.remaining:
            raise WireError(f"{self.remaining} bytes are left over at {self.position}")
