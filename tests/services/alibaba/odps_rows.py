"""The tunnel's row format. A row is kept as {column index: (its bytes on the wire, the bytes that its CRC covers)}."""

import io
import re
import struct

from crc32c import crc32c

END_ROW, COUNT, CHECKSUM = 33553408, 33554430, 33554431
LONGS = ("tinyint", "smallint", "int", "bigint", "date", "datetime")
WIRE_TYPES = {"boolean": 0, "double": 1, "float": 5} | dict.fromkeys(LONGS, 0)


def split_list(text):
    """Splits at the commas that are in no brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes(out + bytes([number]))


class Stream(io.BytesIO):
    def unsigned(self):
        number = shift = 0
        while (byte := self.read(1)[0]) > 127:
            number, shift = number | (byte & 127) << shift, shift + 7
        return number | byte << shift

    def signed(self):
        number = self.unsigned()
        return (number >> 1) ^ -(number & 1)

    def items(self, kinds):
        return b"".join(b"" if self.unsigned() else self.value(kind) for kind in kinds)

    def value(self, kind):
        if kind in LONGS:
            return struct.pack("<q", self.signed())
        if kind.startswith("timestamp"):
            return struct.pack("<qi", self.signed(), self.signed())
        if size := {"boolean": 1, "float": 4, "double": 8}.get(kind):
            return self.read(size)
        if not (nested := re.fullmatch(r"(\w+)<(.*)>", kind)):
            return self.read(self.unsigned())
        if nested[1] == "struct":
            return self.items(field.split(":", 1)[1] for field in split_list(nested[2]))
        return b"".join(self.items([item] * self.unsigned()) for item in split_list(nested[2]))


def parse(data, kinds):
    stream, rows, row, checked, crcs = Stream(data), [], {}, b"", bytearray()
    while (tag := stream.unsigned()) != COUNT << 3:
        if tag == END_ROW << 3:
            assert stream.unsigned() & 0xFFFFFFFF == crc32c(checked), "a row's CRC is wrong"
            crcs += struct.pack("<I", crc32c(checked))
            rows.append(row)
            row, checked = {}, b""
            continue
        index, start = (tag >> 3) - 1, stream.tell()
        assert tag & 7 == WIRE_TYPES.get(kinds[index], 2), "a wire type is wrong"
        value = stream.value(kinds[index])
        row[index] = (data[start : stream.tell()], value)
        checked += struct.pack("<i", index + 1) + value
    assert stream.signed() == len(rows), "the count is wrong"
    assert stream.unsigned() == CHECKSUM << 3 and stream.unsigned() & 0xFFFFFFFF == crc32c(crcs), "the CRC is wrong"
    assert not stream.read(), "there are bytes after the end"
    return rows


def serialize(rows, kinds, wanted, sign_extends):
    def checksum(crc):
        return varint(crc | 0xFFFFFFFF00000000 if sign_extends and crc >> 31 else crc)

    out, crcs = bytearray(), bytearray()
    for row in rows:
        checked = b""
        for number, index in enumerate(wanted, 1):
            if index in row:
                out += varint(number << 3 | WIRE_TYPES.get(kinds[index], 2)) + row[index][0]
                checked += struct.pack("<i", number) + row[index][1]
        out += varint(END_ROW << 3) + checksum(crc32c(checked))
        crcs += struct.pack("<I", crc32c(checked))
    return bytes(out + varint(COUNT << 3) + varint(len(rows) * 2) + varint(CHECKSUM << 3) + checksum(crc32c(crcs)))
