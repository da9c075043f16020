"""Types and values, as [MS-TDS] sends them and as the emulator stores them: decimals and times as text."""

import datetime
import decimal
import re
import struct
import uuid
from dataclasses import dataclass

decimal.getcontext().prec = decimal.DefaultContext.prec = 60
USUAL = "Chinese_PRC_CI_AS"
# The code page, and the collation's five bytes.
COLLATIONS = {USUAL: (936, b"\x04\x08\xd0\x00\x00"), "Latin1_General_CI_AS": (1252, b"\x09\x04\xd0\x00\x00")}
# The type's number, and its format for `struct`.
NUMBERS = {"bit": (0x68, "B"), "real": (0x6D, "f"), "float": (0x6D, "d")}
NUMBERS |= {"tinyint": (0x26, "B"), "smallint": (0x26, "h"), "int": (0x26, "i"), "bigint": (0x26, "q")}
SIZED = {"money": (0x6E, 8), "smallmoney": (0x6E, 4), "datetime": (0x6F, 8), "smalldatetime": (0x6F, 4)}
SIZED |= {"uniqueidentifier": (0x24, 16)}
SCALED = {"time": 0x29, "datetime2": 0x2A, "datetimeoffset": 0x2B}
STRINGS = {"varchar": 0xA7, "char": 0xAF, "nvarchar": 0xE7, "nchar": 0xEF, "varbinary": 0xA5, "binary": 0xAD}
TICKS = 10**7
DAY = 86400 * TICKS
YEAR_1900 = datetime.date(1900, 1, 1).toordinal() - 1


def ticks_of(text):
    """Since the year 1, in UTC; and the offset in minutes."""
    day, clock, fraction, sign, hours, minutes = re.fullmatch(
        r"(\d{4}-\d\d-\d\d)?[ T]?(\d\d:\d\d:\d\d)?(?:\.(\d+))? ?(?:([+-])(\d\d):(\d\d))?", text
    ).groups()
    moment = datetime.datetime.fromisoformat(f"{day or '0001-01-01'} {clock or '00:00:00'}")
    offset = int(sign + "1") * (int(hours) * 60 + int(minutes)) if sign else 0
    seconds = (moment.toordinal() - 1) * 86400 + moment.hour * 3600 + (moment.minute - offset) * 60 + moment.second
    return seconds * TICKS + int((fraction or "").ljust(7, "0")[:7]), offset


def text_of(ticks):
    """Sorts as the time does."""
    moment = datetime.datetime.fromordinal(1) + datetime.timedelta(seconds=ticks // TICKS)
    return str(moment) + f".{ticks % TICKS:07}".rstrip("0").rstrip(".")


@dataclass(frozen=True)
class Type:
    sql: str
    collation: str = USUAL

    @property
    def name(self):
        return self.sql.split("(")[0]

    @property
    def sizes(self):
        return [int(size) for size in re.findall(r"\d+", self.sql.removeprefix(self.name))]

    @property
    def digits(self):
        return (self.sizes or [7])[0]

    @property
    def codec(self):
        if "char" in self.name:
            return "utf-16-le" if self.name.startswith("n") else f"cp{COLLATIONS[self.collation][0]}"

    def info(self):
        name = self.name
        if name in NUMBERS:
            return bytes([NUMBERS[name][0], struct.calcsize(NUMBERS[name][1])])
        if name in SIZED:
            return bytes(SIZED[name])
        if name in SCALED:
            return bytes([SCALED[name], self.digits])
        if name in STRINGS:
            size = self.sizes[0] * (2 if name.startswith("n") else 1) if self.sizes else 0xFFFF
            return struct.pack("<BH", STRINGS[name], size) + (COLLATIONS[self.collation][1] if self.codec else b"")
        return b"\x28" if name == "date" else bytes([0x6A, 17, *self.sizes])

    def write(self, value):
        if self.name not in STRINGS:
            data = b"" if value is None else self.encode(value)
            return bytes([len(data)]) + data
        if value is None:
            return b"\xff" * (2 if self.sizes else 8)
        data = str(value).encode(self.codec, "replace") if self.codec else value
        if self.sizes:
            return struct.pack("<H", len(data)) + data
        return struct.pack("<QI", len(data), len(data)) + data + (b"\0" * 4 if data else b"")

    def read(self, stream):
        if self.name not in STRINGS:
            data = stream.read(stream.read(1)[0])
            return self.decode(data) if data else None
        prefix = stream.read(2 if self.sizes else 8)
        if not prefix.strip(b"\xff"):
            return None
        if self.sizes:
            data = stream.read(int.from_bytes(prefix, "little"))
        else:
            data = b"".join(iter(lambda: stream.read(int.from_bytes(stream.read(4), "little")), b""))
        return data.decode(self.codec) if self.codec else data

    def convert(self, value):
        """What CAST makes of a value."""
        if value is None:
            return None
        if self.name in STRINGS:
            return str(value) if self.codec else value
        return self.decode(self.encode(value))

    def encode(self, value):
        name = self.name
        if name in NUMBERS:
            return struct.pack("<" + NUMBERS[name][1], float(value) if name in ("real", "float") else int(value))
        if name == "uniqueidentifier":
            return uuid.UUID(value).bytes_le
        if name == "decimal":
            digits = int(decimal.Decimal(str(value)).scaleb(self.sizes[1]))
            return bytes([digits >= 0]) + abs(digits).to_bytes(16, "little")
        if "money" in name:
            units = int(decimal.Decimal(str(value)).scaleb(4))
            return struct.pack("<iI", *divmod(units, 2**32)) if name == "money" else struct.pack("<i", units)
        ticks, offset = ticks_of(value)
        days, time = divmod(ticks, DAY)
        if name == "datetime":
            return struct.pack("<iI", days - YEAR_1900, (time * 300 + TICKS // 2) // TICKS)
        if name == "smalldatetime":
            return struct.pack("<HH", days - YEAR_1900, round(time / TICKS / 60))
        width = 3 + (self.digits > 2) + (self.digits > 4)
        clock = b"" if name == "date" else (time // 10 ** (7 - self.digits)).to_bytes(width, "little")
        day = b"" if name == "time" else days.to_bytes(3, "little")
        return clock + day + (struct.pack("<h", offset) if name == "datetimeoffset" else b"")

    def decode(self, data):
        name = self.name
        if name in NUMBERS:
            return struct.unpack("<" + NUMBERS[name][1], data)[0]
        if name == "uniqueidentifier":
            return str(uuid.UUID(bytes_le=data)).upper()
        if name == "decimal":
            digits = int.from_bytes(data[1:], "little") * (1 if data[0] else -1)
            return f"{decimal.Decimal(digits).scaleb(-self.sizes[1]):f}"
        if "money" in name:
            return f"{decimal.Decimal(int.from_bytes(data[4:] + data[:4], 'little', signed=True)).scaleb(-4):f}"
        if name == "datetime":
            days, time = struct.unpack("<iI", data)
            return text_of((days + YEAR_1900) * DAY + round(time * 10 / 3) * 10**4)
        if name == "smalldatetime":
            days, minutes = struct.unpack("<HH", data)
            return text_of((days + YEAR_1900) * DAY + minutes * 60 * TICKS)
        width = 0 if name == "date" else 3 + (self.digits > 2) + (self.digits > 4)
        time, days = (int.from_bytes(part, "little") for part in (data[:width], data[width : width + 3]))
        text = text_of(days * DAY + time * 10 ** (7 - self.digits))
        return {"date": text[:10], "time": text[11:], "datetime2": text}.get(name, text + "+00:00")
