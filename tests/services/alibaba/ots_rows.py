"""PlainBuffer, Tablestore's row format. A value is kept as its bytes: its type, then its content."""

import io
import struct
from typing import NamedTuple

HEADER = struct.pack("<I", 0x75)
INTEGER, DOUBLE, BOOLEAN, STRING, BLOB, INF_MIN, INF_MAX, AUTO_INCREMENT = 0, 1, 2, 3, 7, 9, 10, 11


def divide(remainder):
    for _ in range(8):
        remainder = (remainder << 1 ^ (7 if remainder & 128 else 0)) & 255
    return remainder


REMAINDERS = [divide(byte) for byte in range(256)]


def crc8(data):
    crc = 0
    for byte in data:
        crc = REMAINDERS[crc ^ byte]
    return crc


class Cell(NamedTuple):
    name: bytes
    value: bytes = b""
    timestamp: int | None = None
    operation: bytes = b""

    def time(self):
        return b"" if self.timestamp is None else struct.pack("<q", self.timestamp)

    def crc(self):
        return crc8(self.name + self.value + self.time() + self.operation)


def order(value):
    """Sorts the values of one key column."""
    if value[0] in (INF_MIN, INF_MAX):
        return (-1 if value[0] == INF_MIN else 1,)
    return (0, struct.unpack("<q", value[1:])[0] if value[0] == INTEGER else value[5:])


class Stream(io.BytesIO):
    def has(self, tag):
        byte = self.read(1)
        if byte != bytes([tag]):
            self.seek(-len(byte), io.SEEK_CUR)
        return byte == bytes([tag])

    def sized(self, tag):
        return self.read(struct.unpack("<I", self.read(4))[0]) if self.has(tag) else b""

    def cells(self):
        while self.has(3):
            name, value, operation = self.sized(4), self.sized(5), self.read(1) if self.has(6) else b""
            cell = Cell(name, value, struct.unpack("<q", self.read(8))[0] if self.has(7) else None, operation)
            assert self.has(10) and self.has(cell.crc()), "a cell's CRC is wrong"
            yield cell


def parse(data):
    """Gives the key, the attributes, and whether the row is deleted."""
    stream = Stream(data)
    assert stream.read(4) == HEADER and stream.has(1), "the header is wrong"
    key = list(stream.cells())
    attributes = list(stream.cells()) if stream.has(2) else []
    is_deleted = stream.has(8)
    crc = crc8([*(cell.crc() for cell in key + attributes), is_deleted])
    assert stream.read() == bytes([9, crc]), "a row's CRC is wrong"
    return key, attributes, is_deleted


def serialize(rows):
    out = bytearray(HEADER if rows else b"")
    for key, attributes in rows:
        crcs = []
        for tag, cells in ((1, key), (2, attributes)):
            out += bytes([tag] if cells else [])
            for cell in cells:
                crcs.append(cell.crc())
                out += b"\3\4" + struct.pack("<I", len(cell.name)) + cell.name
                out += b"\5" + struct.pack("<I", len(cell.value)) + cell.value
                out += (b"\7" + cell.time() if tag == 2 else b"") + bytes([10, crcs[-1]])
        out += bytes([9, crc8([*crcs, 0])])
    return bytes(out)
