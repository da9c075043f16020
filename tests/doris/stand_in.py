"""Plays Doris or StarRocks, with MariaDB for the tables. Usage: stand_in.py PRODUCT

It prints its query port and its HTTP port, and ends with its input. `POST /faults/DATABASE` takes a list of
what goes wrong with the next loads, and answers with the labels of those before.
"""

import base64
import collections
import contextlib
import json
import os
import re
import socket
import socketserver
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

import pymysql

IS_DORIS = sys.argv[1] == "doris"
MARIADB = ("127.0.0.1", int(os.environ["DAGFERRY_TEST_MARIADB_PORT"]))
OVERWRITE = rb"INSERT OVERWRITE TABLE" if IS_DORIS else rb"INSERT OVERWRITE(?! TABLE)"
KEY = rb"UNIQUE KEY" if IS_DORIS else rb"PRIMARY KEY"
REWRITES = [
    (rb"^" + OVERWRITE + rb" (\S+)(.*)", rb"START TRANSACTION; DELETE FROM \1; REPLACE INTO \1\2; COMMIT"),
    (rb"^INSERT INTO", rb"REPLACE INTO"),
    (rb"^(DROP TABLE .*) FORCE$", rb"\1"),
    (rb"\) " + KEY + rb" (\(.*?\)) DISTRIBUTED BY .*", rb", PRIMARY KEY \1) COLLATE utf8mb4_nopad_bin"),
    (rb" (STRING|VARCHAR\(1048576\))", rb" LONGTEXT"),
    (rb" DATETIME\b(?!\()", rb" DATETIME" if IS_DORIS else rb" DATETIME(6)"),
]
# What only MySQL has.
FOREIGN = re.compile(rb"^(BEGIN|START|SAVEPOINT|LOCK|LOAD|RENAME)|@@|GET_LOCK|ON DUPLICATE|_utf8mb4 ", re.IGNORECASE)
COM_QUIT, COM_QUERY = b"\x01", b"\x03"

faults = collections.defaultdict(list)
labels = collections.defaultdict(list)
# For each label, its states, and what to do when it becomes visible.
states, late = {}, {}


class QueryPort(socketserver.StreamRequestHandler):
    def handle(self):
        with socket.create_connection(MARIADB) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pass_answers, args=[server], daemon=True).start()
            while len(head := self.rfile.read(4)) == 4:
                packet = self.rfile.read(int.from_bytes(head[:3], "little"))
                if head[3] == 0 and packet != COM_QUIT:
                    packet = COM_QUERY + translate(packet)
                server.sendall(len(packet).to_bytes(3, "little") + head[3:] + packet)
            server.shutdown(socket.SHUT_RDWR)

    def pass_answers(self, server):
        with contextlib.suppress(OSError):
            while answer := server.recv(1 << 16):
                self.request.sendall(answer)


def translate(packet):
    sql = packet[1:]
    if packet[:1] != COM_QUERY or FOREIGN.search(sql):
        return b"SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'this is not MySQL'"
    for pattern, replacement in REWRITES:
        sql = re.sub(pattern, replacement, sql, flags=re.DOTALL)
    return sql


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, body, status=200, **headers):
        text = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_in(self):
        user, password = base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":", 1)
        return pymysql.connect(host=MARIADB[0], port=MARIADB[1], user=user, password=password, ssl_disabled=True)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def header(self, name, default=None):
        return self.headers[name].encode("latin-1").decode() if name in self.headers else default

    def log_message(self, *_):
        pass


class FrontEnd(Handler):
    def do_PUT(self):
        if self.headers["Expect"] != "100-continue":
            return self.answer({"status": "FAILED", "msg": "There is no 100-continue header"}, Connection="close")
        location = f"http://user:in-url@127.0.0.1:{back_end.server_port}" if IS_DORIS else BACK_END
        return self.answer("", 307, Location=location + self.path, Connection="close")

    def do_GET(self):
        label = parse_qs(urlparse(self.path).query).get("label", [""])[0]
        steps = states.get(label, ["UNKNOWN"])
        state = steps.pop(0) if len(steps) > 1 else steps[0]
        if state == "VISIBLE":
            late.pop(label, lambda: None)()
        self.answer({"data" if IS_DORIS else "state": state})

    def do_POST(self):
        database = self.path.split("/")[2]
        faults[database] = json.loads(self.body())
        self.answer(labels.pop(database, []))


class BackEnd(Handler):
    def do_GET(self):
        self.answer(unquote(self.path))

    def do_PUT(self):
        _, _, database, table, _ = map(unquote, self.path.split("/"))
        rows, label = self.rows(), self.header("label", str(time.time_ns()))
        fault = faults[database].pop(0) if faults[database] else None
        labels[database].append(label)
        if label in states:
            return self.answer({"Status": "Label Already Exists"})
        if isinstance(fault, dict):
            return self.answer(fault)
        connection = self.log_in()
        errors = self.store(connection.cursor(), f"`{database}`.`{table}`", rows)
        reply = {"Status": "Success", "NumberLoadedRows": len(rows) - len(errors), "NumberFilteredRows": len(errors)}
        if len(errors) > float(self.header("max_filter_ratio", 0)) * len(rows):
            connection.close()
            log = BACK_END + "/" + re.sub(r"\W", "_", errors[0])
            return self.answer(reply | {"Status": "Fail", "Message": "too many filtered rows", "ErrorURL": log})
        if fault == "publish late":
            states[label], late[label] = ["COMMITTED", "COMMITTED", "VISIBLE"], connection.commit
            return self.answer(reply | {"Status": "Publish Timeout"})
        connection.commit()
        connection.close()
        states[label] = ["PREPARE", "VISIBLE"]
        self.close_connection = fault == "lose answer"
        return None if self.close_connection else self.answer(reply)

    def rows(self):
        text = self.body().decode()
        if self.header("format") != "json":
            return [line.split(self.header("column_separator", "\t")) for line in text.splitlines()]
        if self.header("strip_outer_array") == "true":
            return json.loads(text)
        return [json.loads(line) for line in text.splitlines()]

    def store(self, cursor, table, rows):
        """Gives the reason for each filtered row."""
        cursor.execute(f"SHOW COLUMNS FROM {table}")
        known = [column[0] for column in cursor.fetchall()]
        listed = re.findall(r"(?:\(.*?\)|[^,])+", self.header("columns", ",".join(known)))
        parts = [part.strip().replace("`", "").split("=", 1) for part in listed]
        names = [part[0] for part in parts if len(part) == 1]
        keys = [path[2:] for path in json.loads(self.header("jsonpaths", "[]"))] or names
        targets = {name: f"`{name}`" for name in names if name in known} | dict(it for it in parts if len(it) == 2)
        selected = re.sub(r"to_binary\((\w+), 'hex'\)", r"UNHEX(\1)", ", ".join(targets.values()))
        given = ", ".join(f"%s AS `{name}`" for name in names)
        sql = f"REPLACE INTO {table} (`{'`, `'.join(targets)}`) SELECT {selected} FROM (SELECT {given}) given"
        errors = []
        for row in rows:
            values = [row.get(key) for key in keys] if isinstance(row, dict) else row
            try:
                cursor.execute(sql, [json.dumps(it) if isinstance(it, list | dict) else it for it in values])
            except pymysql.MySQLError as error:
                errors.append(error.args[1])
        return errors


class Quiet:
    daemon_threads = True
    request_queue_size = 64

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, address)


def serve(kind, handler):
    server = type("Server", (Quiet, kind), {})(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


back_end = serve(ThreadingHTTPServer, BackEnd)
BACK_END = f"http://127.0.0.1:{back_end.server_port}"
query_port, front_end = serve(socketserver.ThreadingTCPServer, QueryPort), serve(ThreadingHTTPServer, FrontEnd)
print(query_port.server_address[1], front_end.server_port, flush=True)
sys.stdin.read()
