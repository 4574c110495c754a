"""What a schema says, once it has been parsed."""

from __future__ import annotations

from dataclasses import dataclass, field

LAST_VERSION = 2**15 - 1
EVERY_VERSION = range(LAST_VERSION + 1)
NO_VERSION = range(0)

INTEGERS = {
    "int8": range(-(2**7), 2**7),
    "int16": range(-(2**15), 2**15),
    "int32": range(-(2**31), 2**31),
    "int64": range(-(2**63), 2**63),
    "uint16": range(2**16),
    "uint32": range(2**32),
    "uint64": range(2**64),
}
FIXED_SIZES = {
    "bool": 1,
    "int8": 1,
    "int16": 2,
    "int32": 4,
    "int64": 8,
    "uint16": 2,
    "uint32": 4,
    "uint64": 8,
    "float64": 8,
    "uuid": 16,
}
# The size of the length that comes first, in versions that are not flexible.
LENGTH_SIZES = {"string": 2, "bytes": 4, "records": 4}
PRIMITIVES = FIXED_SIZES.keys() | LENGTH_SIZES.keys()


class SchemaError(Exception):
    """A mistake in a schema. The text names the file and the line."""


def since(version: int) -> range:
    return range(version, LAST_VERSION + 1)


def overlap(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))


def singular(name: str) -> str:
    if name.endswith("ies"):
        return name[:-3] + "y"
    if name.endswith(("xes", "ches", "sses")):
        return name[:-2]
    if name.endswith("s") and not name.endswith(("ss", "us")):
        return name[:-1]
    return name


@dataclass
class Field:
    name: str
    type: str | Struct  # of the items, for an array
    is_array: bool = False
    versions: range = EVERY_VERSION
    nullable: range = NO_VERSION
    tag: int | None = None
    number: int = 0  # the default of an integer or a bool
    starts_null: bool = False
    comment: str = ""

    @property
    def count_name(self) -> str:
        return f"{singular(self.name)}_count"

    @property
    def is_pointer(self) -> bool:
        """Whether it is a single struct that may be null."""
        return isinstance(self.type, Struct) and not self.is_array and bool(self.nullable)

    @property
    def embedded(self) -> Struct | None:
        """The struct that it holds in place, if it does."""
        if isinstance(self.type, Struct) and not self.is_array and not self.nullable:
            return self.type
        return None


@dataclass
class Struct:
    name: str
    fields: list[Field] = field(default_factory=list)

    @property
    def plain_fields(self) -> list[Field]:
        return [member for member in self.fields if member.tag is None]

    @property
    def tagged_fields(self) -> list[Field]:
        """In the order of their tags, as the wire has them."""
        tagged = [member for member in self.fields if member.tag is not None]
        return sorted(tagged, key=lambda member: member.tag or 0)


@dataclass
class Message:
    root: Struct
    versions: range
    flexible: range
    nested: dict[str, Struct] = field(default_factory=dict)  # each after those that it uses

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def structs(self) -> list[Struct]:
        return [*self.nested.values(), self.root]

    def least_size(self, item: str | Struct, version: int) -> int:
        """The fewest bytes that a value of this type takes on the wire."""
        flexible = version in self.flexible
        if isinstance(item, str):
            return FIXED_SIZES.get(item) or (1 if flexible else LENGTH_SIZES[item])
        size = 1 if flexible else 0
        for member in item.plain_fields:
            if version not in member.versions:
                continue
            if member.is_array:
                size += 1 if flexible else 4
            else:
                size += 1 if member.is_pointer else self.least_size(member.type, version)
        return size

    def least_item_size(self, array: Field) -> int:
        versions = overlap(array.versions, self.versions)
        return min(self.least_size(array.type, version) for version in versions)


@dataclass
class Api:
    name: str
    key: int
    request: Message
    response: Message

    @property
    def title(self) -> str:
        """As Kafka's documents and logs spell it: ListOffsets."""
        return self.name.title().replace("_", "")


@dataclass
class Schema:
    """One file. Its messages include those of its APIs."""

    name: str
    messages: list[Message] = field(default_factory=list)
    apis: list[Api] = field(default_factory=list)
