"""Encodes and decodes any message at any version, sharing nothing with the broker's codecs.

A struct goes in as a dict and comes out as a namespace. Going in, a field that is left out takes
its default, one that the version lacks is dropped, and "unknown_tags" maps extra tags to bytes.
Coming out, only the version's fields are set, and whatever the specification forbids is an error.
"""

import struct
from types import SimpleNamespace

from tests.e2e.wire import specs
from tests.e2e.wire.primitives import Reader, WireError, unsigned_varint

NUMBERS = {
    "bool": ">?",
    "int8": ">b",
    "int16": ">h",
    "uint16": ">H",
    "int32": ">i",
    "int64": ">q",
    "float64": ">d",
}


def _split(fields, version):
    """The version's fields: those sent in order, and the tagged ones by tag."""
    present = [field for field in fields if version in field.versions]
    tagged = {field.tag: field for field in present if version in field.tagged_versions}
    return [field for field in present if version not in field.tagged_versions], tagged


class _Encoder:
    def __init__(self, version, flexible):
        self.version = version
        self.flexible = flexible

    def struct(self, fields, values):
        if unknown := values.keys() - {field.name for field in fields} - {"unknown_tags"}:
            raise KeyError(f"no such fields: {unknown}")
        ordered, tagged = _split(fields, self.version)
        parts = [self.field(field, values.get(field.name, field.default)) for field in ordered]
        if self.flexible:
            tags = {t: self.field(f, values[f.name]) for t, f in tagged.items() if f.name in values}
            tags |= values.get("unknown_tags", {})
            parts.append(unsigned_varint(len(tags)))
            for tag, data in sorted(tags.items()):
                parts += [unsigned_varint(tag), unsigned_varint(len(data)), data]
        return b"".join(parts)

    def field(self, field, value):
        if field.is_array:
            items = (self.element(field, item) for item in value or ())
            return self.length(field, ">i", value) + b"".join(items)
        if field.type == "struct" and self.version in field.nullable_versions:
            return b"\xff" if value is None else b"\x01" + self.element(field, value)
        return self.element(field, value)

    def element(self, field, value):
        if field.type in NUMBERS:
            return struct.pack(NUMBERS[field.type], value)
        if field.type == "struct":
            return self.struct(field.fields, value)
        if field.type == "uuid":
            return value
        data = value.encode() if isinstance(value, str) else value
        return self.length(field, ">h" if field.type == "string" else ">i", data) + (data or b"")

    def length(self, field, layout, value):
        length = -1 if value is None else len(value)
        if self.version in field.flexible_versions:
            return unsigned_varint(length + 1)
        return struct.pack(layout, length)


class _Decoder:
    def __init__(self, version, flexible):
        self.version = version
        self.flexible = flexible

    def struct(self, reader, fields):
        ordered, tagged = _split(fields, self.version)
        values = {field.name: self.field(reader, field) for field in ordered}
        values |= {field.name: field.default for field in tagged.values()}
        previous = -1
        for _ in range(reader.unsigned_varint() if self.flexible else 0):
            tag = reader.unsigned_varint()
            if tag <= previous or tag not in tagged:
                raise WireError(f"tag {tag} is unknown or out of order")
            inner = Reader(reader.take(reader.unsigned_varint()))
            values[tagged[tag].name] = self.field(inner, tagged[tag])
            inner.finish()
            previous = tag
        return SimpleNamespace(**values)

    def field(self, reader, field):
        if field.is_array:
            count = self.length(reader, field, ">i")
            return None if count is None else [self.element(reader, field) for _ in range(count)]
        may_be_absent = field.type == "struct" and self.version in field.nullable_versions
        return None if may_be_absent and reader.number(">b") < 0 else self.element(reader, field)

    def element(self, reader, field):
        if field.type in NUMBERS:
            return reader.number(NUMBERS[field.type])
        if field.type == "struct":
            return self.struct(reader, field.fields)
        if field.type == "uuid":
            return reader.take(16)
        size = self.length(reader, field, ">h" if field.type == "string" else ">i")
        if size is None:
            return None
        return reader.take(size).decode() if field.type == "string" else reader.take(size)

    def length(self, reader, field, layout):
        compact = self.version in field.flexible_versions
        length = reader.unsigned_varint() - 1 if compact else reader.number(layout)
        if length >= 0:
            return length
        if length < -1 or self.version not in field.nullable_versions:
            raise WireError(f"{field.name} has length {length}")
        return None


def encode(name, version, values):
    message = specs.message(name)
    return _Encoder(version, version in message.flexible_versions).struct(message.fields, values)


def decode(name, version, reader):
    message = specs.message(name)
    return _Decoder(version, version in message.flexible_versions).struct(reader, message.fields)


def sized(payload):
    """A frame: the payload behind its size."""
    return struct.pack(">i", len(payload)) + payload


def encode_request(api, version, body, **header):
    """A header and a body, without the frame's size."""
    message = specs.message(f"{api}Request")
    header = {"request_api_key": message.api_key, "request_api_version": version, **header}
    header_version = 2 if version in message.flexible_versions else 1
    return encode("RequestHeader", header_version, header) + encode(f"{api}Request", version, body)


def decode_response(api, version, payload):
    """Returns the correlation id and the body."""
    reader = Reader(payload)
    flexible = version in specs.message(f"{api}Response").flexible_versions
    # A client must read this one header before it knows which versions the broker has.
    header = decode("ResponseHeader", int(flexible and api != "ApiVersions"), reader)
    body = decode(f"{api}Response", version, reader)
    reader.finish()
    return header.correlation_id, body
