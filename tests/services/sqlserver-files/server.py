"""An emulator of SQL Server: TDS 7.4 with TLS, logins, batches and bulk load. Usage: server.py PORT FOLDER

It shows that values are encoded rightly, since FreeTDS reads them back. It cannot show what a real server does.
"""

import contextlib
import io
import os
import re
import socketserver
import ssl
import struct
import sys
import traceback

from engine import Session, SqlError
from values import COLLATIONS, USUAL, Type

PORT, FOLDER = int(sys.argv[1]), sys.argv[2]
BATCH, RPC, REPLY, ATTENTION, BULK, PRELOGIN = 1, 3, 4, 6, 7, 18
LOGIN_ONLY, ENCRYPTED, PLAIN = 0, 1, 2
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.maximum_version = ssl.TLSVersion.TLSv1_2
TLS.load_cert_chain(f"{FOLDER}/server.pem", f"{FOLDER}/server.key")


def short_text(text):
    return bytes([len(text)]) + text.encode("utf-16-le")


def token(kind, data):
    return struct.pack("<BH", kind, len(data)) + data


def done(status=0, rows=0):
    return struct.pack("<BHHQ", 0xFD, status, 0, rows)


def error(number, text):
    message = text[:1000].encode("utf-16-le")
    return token(0xAA, struct.pack("<IBBH", number, 1, 16, len(message) // 2) + message + bytes(6)) + done(2)


def result_tokens(result):
    parts = [struct.pack("<BH", 0x81, len(result.columns))]
    for column in result.columns:
        flags = 1 | (0x10 if column.is_identity else 0x08)
        parts.append(struct.pack("<IH", 0, flags) + column.type.info() + short_text(column.name))
    for row in result.rows:
        parts += [b"\xd1", *(column.type.write(value) for column, value in zip(result.columns, row, strict=True))]
    return b"".join(parts) + done(0x11, len(result.rows))


class Handler(socketserver.BaseRequestHandler):
    tls = None

    def read(self, length):
        data = b""
        while len(data) < length:
            try:
                data += self.tls and self.tls.read(length - len(data)) or self.receive(length - len(data))
            except ssl.SSLWantReadError:
                self.incoming.write(self.receive(1 << 16))
        return data

    def receive(self, length):
        if data := self.request.recv(length):
            return data
        raise ConnectionError

    def message(self):
        parts, status = [], 0
        while not status & 1:
            kind, status, length = struct.unpack(">BBH4x", self.read(8))
            parts.append(self.read(length - 8))
        return kind, b"".join(parts)

    def send(self, data, kind=REPLY):
        parts = [data[start : start + 4088] for start in range(0, len(data), 4088)]
        headers = [struct.pack(">BBH4x", kind, n == len(parts), len(it) + 8) for n, it in enumerate(parts, 1)]
        packets = b"".join(header + part for header, part in zip(headers, parts, strict=True))
        if self.tls:
            self.tls.write(packets)
        self.request.sendall(self.outgoing.read() if self.tls else packets)

    def handshake(self):
        """Its records travel inside packets."""
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = TLS.wrap_bio(self.incoming, self.outgoing, server_side=True)
        while not self.tls:
            self.incoming.write(self.message()[1])
            with contextlib.suppress(ssl.SSLWantReadError):
                tls.do_handshake()
            self.send(self.outgoing.read(), PRELOGIN)
            self.tls = tls if tls.version() else None

    def log_in(self):
        _, prelogin = self.message()
        asked = prelogin[struct.unpack_from(">H", prelogin, 6)[0]]
        encryption = asked if asked in (LOGIN_ONLY, PLAIN) else ENCRYPTED
        self.send(struct.pack(">BHHBHHB6sB", 0, 11, 6, 1, 17, 1, 0xFF, b"\x10", encryption))
        if encryption != PLAIN:
            self.handshake()
        _, login = self.message()
        self.tls = self.tls if encryption == ENCRYPTED else None
        places = (struct.unpack_from("<HH", login, at) for at in (40, 44, 68))
        user, password, database = (login[start : start + 2 * length] for start, length in places)
        password = bytes((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4 & 0xFF for byte in password)
        user, password, database = (text.decode("utf-16-le") for text in (user, password, database))
        exists = database == "master" or os.path.exists(f"{FOLDER}/{database}.db")
        if (user, password) != ("sa", os.environ["PASSWORD"]) or not exists:
            self.send(error(18456, f"Login failed for user '{user}'."))
            raise ConnectionError
        collation = token(0xE3, b"\x07\x05" + COLLATIONS[USUAL][1] + b"\0")
        self.send(collation + token(0xAD, b"\x01\x74\0\0\x04" + short_text("Emulator") + b"\x10\0\0\0") + done())
        return Session(FOLDER, database)

    def handle(self):
        with contextlib.suppress(ConnectionError, ssl.SSLError), contextlib.closing(self.log_in()) as self.session:
            while True:
                kind, data = self.message()
                parts = []
                try:
                    parts.extend(map(result_tokens, self.answer(kind, data)))
                    parts.append(done(0x20 if kind == ATTENTION else 0))
                except SqlError as fault:
                    parts.append(error(*fault.args))
                except Exception:  # noqa: BLE001 - the test that sent it should show why
                    parts.append(error(50000, traceback.format_exc()[-1000:]))
                self.send(b"".join(parts))

    def answer(self, kind, data):
        if kind == ATTENTION:
            return []
        if kind == BULK:
            return self.load(io.BytesIO(data))
        data = data[int.from_bytes(data[:4], "little") :]
        if kind == RPC:
            sql, _, value = self.parameters(io.BytesIO(data[6:]))
            return self.session.run(sql, {"P1": value})
        sql = data.decode("utf-16-le")
        if bulk := re.fullmatch(r"INSERT BULK (\S+) \((.*)\) WITH \((.*)\)", sql):
            self.bulk = bulk
            return []
        return self.session.run(sql)

    def parameters(self, stream):
        for _ in range(3):
            stream.read(2 * stream.read(1)[0] + 1)
            kind, size = struct.unpack("<BH", stream.read(3))
            stream.read(5 if kind == 0xE7 else 0)
            name = "nvarchar" if kind == 0xE7 else "varbinary"
            yield Type(f"{name}({'max' if size == 0xFFFF else size})").read(stream)

    def load(self, stream):
        table = self.session.object_id(self.bulk[1])
        known = {column.name: column for column in self.session.table_columns(table)}
        columns = [known[name] for name in re.findall(r"\[(.*?)\]", self.bulk[2])]
        stream.read(3)
        for column in columns:
            wanted = column.type.info() + short_text(column.name)
            if stream.read(6 + len(wanted))[6:] != wanted:
                raise SqlError(4816, f"Invalid column type from bcp client for {column.name}.")
        names, marks = ", ".join(f'"{it.name}"' for it in columns), ", ".join("?" * len(columns))
        with self.session.errors():
            self.session.write(f"PRAGMA ignore_check_constraints = {'CHECK_CONSTRAINTS' not in self.bulk[3]}")
            while stream.read(1) == b"\xd1":
                values = [column.type.read(stream) for column in columns]
                self.session.write(f'INSERT INTO "{table}" ({names}) VALUES ({marks})', values)
        return []


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 64


Server(("127.0.0.1", PORT), Handler).serve_forever()
