"""ClickHouse's HTTP interface, as far as needed, in front of chdb, which cannot listen itself.

Usage: front.py PORT FOLDER. The engine runs every statement and setting, and reads and writes every format.
"""

import base64
import contextlib
import json
import os
import re
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

PORT, FOLDER = int(sys.argv[1]), sys.argv[2]
LOGIN = "Basic " + base64.b64encode(f"default:{os.environ['PASSWORD']}".encode()).decode()
NOT_SETTINGS = {"database", "default_format", "query_id", "wait_end_of_query"}
INSERT = re.compile(rb"(INSERT INTO [^\n]*) FORMAT (Native)\n")
SESSIONS = {}


def connect():
    return chdb.connect(f"{FOLDER}/data")


def run(connection, parameters, body):
    """Gives the answer, and the number of rows written."""
    connection.query(f"USE `{parameters.get('database', 'default')}`")
    settings = {name: value for name, value in parameters.items() if name not in NOT_SETTINGS}
    settings = {name: value for name, value in settings.items() if not name.startswith("session_")}
    if settings:
        connection.query("SET " + ", ".join(f"{name} = '{value}'" for name, value in settings.items()))
    with tempfile.NamedTemporaryFile(dir=FOLDER) as data:
        if insert := INSERT.match(body):
            data.write(body[insert.end() :])
            data.flush()
            body = insert[1] + f" FROM INFILE '{data.name}' FORMAT ".encode() + insert[2]
        result = connection.query(body.decode(), parameters.get("default_format", "TabSeparated"))
    return result.bytes(), result.rows_written()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def body(self):
        if length := self.headers["Content-Length"]:
            return self.rfile.read(int(length))
        chunks = []
        while length := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(length + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_POST(self):
        body, parameters = self.body(), dict(parse_qsl(urlsplit(self.path).query))
        if self.headers["Authorization"] != LOGIN:
            return self.reply(403, b"Code: 516. DB::Exception: default: Authentication failed.")
        session = parameters.get("session_id")
        if session and session not in SESSIONS:
            SESSIONS[session] = connect()
        try:
            with contextlib.nullcontext(SESSIONS[session]) if session else connect() as connection:
                answer = run(connection, parameters, body)
        except RuntimeError as error:
            return self.reply(500, str(error).encode())
        self.reply(200, *answer)

    def reply(self, status, body, written=0):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-ClickHouse-Summary", json.dumps({"written_rows": str(written)}))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


# The engine lives as long as one connection does.
with connect(), Server(("127.0.0.1", PORT), Handler) as server:
    server.serve_forever()
