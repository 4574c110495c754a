"""The statements that read, measure and write one field of `*value`."""

from .c_text import Code, block, default_number, version_test, when
from .model import FIXED_SIZES, LENGTH_SIZES, Field, Message, Struct


class FieldCode:
    def __init__(self, message: Message, field: Field) -> None:
        self.message = message
        self.field = field
        self.tag = field.tag
        self.member = f"value->{field.name}"
        self.count = f"value->{field.count_name}"
        self.present = version_test(message, field.versions)
        self.flexible = version_test(message, message.flexible)
        self.nullable = version_test(message, field.nullable)
        # An array may be null, but never its items.
        self.item_nullable = "false" if field.is_array else self.nullable
        self.item = self.member
        if field.is_array:
            self.item = f"{self.member}[i]"
        elif field.is_pointer:
            self.item = f"*{self.member}"

    def read(self) -> Code:
        size = f"sizeof(*{self.member})"
        if self.field.is_pointer:
            allocate = f"{self.member} = read_optional(reader, {size});"
            return [allocate, *when(self.member, self.read_item())]
        if not self.field.is_array:
            return self.read_item()
        # The items after a failure are still read, as empty, so that none is left undefined.
        least = self.message.least_item_size(self.field)
        arguments = f"{self.flexible}, {self.nullable}, {least}, {size}, &{self.count}"
        return [f"{self.member} = read_array(reader, {arguments});", *self.each(self.read_item())]

    def add_size(self, total: str) -> Code:
        add_item = [f"{total} += {self.item_size()};"]
        if self.field.is_pointer:
            return [f"{total} += 1;", *when(self.member, add_item)]
        if not self.field.is_array:
            return add_item
        return [f"{total} += wire_count_size({self.count}, {self.flexible});", *self.each(add_item)]

    def write(self) -> Code:
        if self.field.is_pointer:
            mark = f"write_int8(writer, {self.member} ? 1 : -1);"
            return [mark, *when(self.member, self.write_item())]
        if not self.field.is_array:
            return self.write_item()
        count = f"write_count(writer, {self.count}, {self.flexible}, {self.nullable});"
        return [count, *self.each(self.write_item())]

    def is_sent(self) -> str:
        """For a tagged field, which is left out while it has its default."""
        return f"{self.present} && {self.is_set()}"

    def is_set(self) -> str:
        """An expression for the field differing from its default."""
        field, member = self.field, self.member
        if field.is_array:
            test = ">= 0" if field.starts_null else "!= 0" if field.nullable else "> 0"
            return f"{self.count} {test}"
        if isinstance(field.type, Struct):
            return f"{member} != NULL" if field.nullable else f"is_set_{field.type.name}(&{member})"
        if field.type == "uuid":
            return f"!uuid_is_zero({member})"
        if field.type not in LENGTH_SIZES:
            return f"{member} != {default_number(field)}"
        if field.nullable and field.starts_null:
            return f"({member}.size || {member}.data)"
        return f"({member}.size || !{member}.data)" if field.nullable else f"{member}.size"

    def each(self, body: Code) -> Code:
        return block(f"for (int32_t i = 0; i < {self.count}; i++)", body)

    def length_arguments(self) -> str:
        return f", {self.flexible}, {self.item_nullable}" if self.is_one_of(LENGTH_SIZES) else ""

    def is_one_of(self, primitives: dict[str, int]) -> bool:
        return isinstance(self.field.type, str) and self.field.type in primitives

    def read_item(self) -> Code:
        kind = self.field.type
        if isinstance(kind, Struct):
            return [f"read_{kind.name}(&{self.item}, reader, version);"]
        return [f"{self.item} = read_{kind}(reader{self.length_arguments()});"]

    def item_size(self) -> str:
        kind = self.field.type
        if isinstance(kind, Struct):
            return f"size_{kind.name}(&{self.item}, version)"
        if kind in FIXED_SIZES:
            return str(FIXED_SIZES[kind])
        if kind == "string":
            return f"wire_string_size({self.item}, {self.flexible})"
        return f"wire_bytes_size({self.item}.size, {self.flexible})"

    def write_item(self) -> Code:
        kind = self.field.type
        if isinstance(kind, Struct):
            return [f"write_{kind.name}(&{self.item}, writer, version);"]
        return [f"write_{kind}(writer, {self.item}{self.length_arguments()});"]
