"""As much of Tablestore as moving rows needs. The protobuf messages are the SDK's."""

import base64
import hashlib
import hmac
import itertools
import struct
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import ots_rows
from ots_rows import Cell, order, parse, serialize
from tablestore.protobuf import table_store_pb2 as pb

ACCESS_ID, ACCESS_KEY = "mock-id", "mock-s3cret-key"
ROWS_PER_PAGE, ROWS_PER_SPLIT = 40, 50
KEY_TYPES = {pb.INTEGER: ots_rows.INTEGER, pb.STRING: ots_rows.STRING, pb.BINARY: ots_rows.BLOB}
STATUSES = {"OTSAuthFailed": 403, "OTSObjectNotExist": 404, "OTSParameterInvalid": 400, "OTSInternalServerError": 500}
INSTANCES, LOCK, SERIALS = {}, threading.Lock(), itertools.count(1)


class Refusal(Exception):
    """Its arguments are the code and the message."""


def require(condition, message):
    if not condition:
        raise Refusal("OTSParameterInvalid", message)


class Instance:
    def __init__(self):
        self.tables, self.calls = {}, []
        # For each call, what goes wrong with the next ones: an error's code, `mute` (done, with no answer) or `flip`
        # (one bit of the answer changed). Under a key's first value, the codes that its next writes get.
        self.faults = {}

    def next_fault(self, name):
        return (self.faults.get(name) or [None]).pop(0)

    def table(self, name):
        if name not in self.tables:
            raise Refusal("OTSObjectNotExist", "Requested table does not exist.")
        return self.tables[name]

    def CreateTable(self, request, _):
        self.tables[request.table_meta.table_name] = SimpleNamespace(created=request, rows={})

    def ListTable(self, _, response):
        response.table_names.extend(self.tables)

    def DescribeTable(self, request, response):
        created = self.table(request.table_name).created
        response.table_meta.CopyFrom(created.table_meta)
        response.table_options.CopyFrom(created.table_options)
        response.reserved_throughput_details.capacity_unit.read = 0
        response.reserved_throughput_details.last_increase_time = 0

    def ComputeSplitPointsBySize(self, request, response):
        rows = self.table(request.table_name).rows
        response.consumed.capacity_unit.read = 1
        for position in sorted(rows)[ROWS_PER_SPLIT::ROWS_PER_SPLIT]:
            response.split_points.append(serialize([(rows[position].key[:1], [])]))

    def GetRange(self, request, response):
        table, is_backward = self.table(request.table_name), request.direction == pb.BACKWARD
        start, end = (
            position_of(table, parse(key)[0])
            for key in (request.inclusive_start_primary_key, request.exclusive_end_primary_key)
        )
        require(start > end if is_backward else start < end, "Begin key must be before end key")
        require(len(request.columns_to_get) <= 128, "The number of columns from the request exceeds the limit")
        found = [it for it in table.rows if (end < it <= start if is_backward else start <= it < end)]
        found = [table.rows[it] for it in sorted(found, reverse=is_backward)]
        names, times, rows = {name.encode() for name in request.columns_to_get}, request.time_range, []
        for row in found[:ROWS_PER_PAGE]:
            cells = []
            for name in sorted(name for name in row.columns if name in names or not names):
                versions = sorted(row.columns[name], reverse=True)[: table.created.table_options.max_versions]
                if request.HasField("time_range"):
                    versions = [it for it in versions if times.start_time <= it < times.end_time]
                cells += [Cell(name, row.columns[name][it], it) for it in versions[: request.max_versions]]
            # As on the real server, a row that has none of the wanted columns is left out.
            if cells or not names or any(cell.name in names for cell in row.key):
                rows.append((row.key, cells))
        response.consumed.capacity_unit.read, response.rows = 1, serialize(rows)
        if len(found) > ROWS_PER_PAGE:
            response.next_start_primary_key = serialize([(found[ROWS_PER_PAGE].key, [])])

    def BatchWriteRow(self, request, response):
        (asked,) = request.tables
        table, answer = self.table(asked.table_name), response.tables.add(table_name=asked.table_name)
        require(0 < len(asked.rows) <= 200, "Rows count exceeds the upper limit: 200.")
        changes = [check_change(table, row) for row in asked.rows]
        require(len({change[0] for change in changes}) == len(changes), "Duplicated primary key")
        for (position, key, cells), row in zip(changes, asked.rows, strict=True):
            if code := self.next_fault(position[0][1]):
                answer.rows.add(is_ok=False, error=pb.Error(code=code, message="a planted fault"))
                continue
            if row.type != pb.UPDATE:
                table.rows.pop(position, None)
            if row.type != pb.DELETE:
                apply(table.rows.setdefault(position, SimpleNamespace(key=key, columns={})).columns, cells)
            answer.rows.add(is_ok=True).consumed.capacity_unit.write = 1


def position_of(table, key):
    columns = table.created.table_meta.primary_key
    require([cell.name.decode() for cell in key] == [it.name for it in columns], "Validate PK name fail")
    for cell, column in zip(key, columns, strict=True):
        require(cell.value[0] in (KEY_TYPES[column.type], ots_rows.INF_MIN, ots_rows.INF_MAX), "Validate PK type fail")
        require(len(cell.value) <= 1024 + 5, "The length of primary key column exceeds the MaxLength:1024")
    return tuple(order(cell.value) for cell in key)


def check_change(table, row):
    key, cells, is_deleted = parse(row.row_change)
    require(is_deleted == (row.type == pb.DELETE), "The delete marker does not fit the operation")
    require(cells or row.type != pb.UPDATE, "No attribute column specified to update")
    require(all(cell.value or row.type == pb.UPDATE for cell in cells), "Only an update can delete a column")
    require(all((cell.timestamp or 0) >= 0 for cell in cells), "The timestamp is out of range")
    for index, cell in enumerate(key):
        if cell.value[0] == ots_rows.AUTO_INCREMENT:
            key[index] = cell._replace(value=struct.pack("<bq", ots_rows.INTEGER, next(SERIALS)))
    return position_of(table, key), key, cells


def apply(columns, cells):
    for cell in cells:
        versions = columns.setdefault(cell.name, {})
        if cell.value:
            versions[int(time.time() * 1000) if cell.timestamp is None else cell.timestamp] = cell.value
        elif cell.operation == b"\1":
            versions.clear()
        else:
            versions.pop(cell.timestamp, None)


def encode(digest):
    return base64.b64encode(digest).decode()


def sign(text):
    return encode(hmac.digest(ACCESS_KEY.encode(), text.encode(), "sha1"))


def own_headers(headers):
    own = (f"{name.lower()}:{value}\n" for name, value in headers.items())
    return "".join(sorted(line for line in own if line.startswith("x-ots-") and not line.startswith("x-ots-signature")))


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def authenticate(self, body):
        is_signed = self.headers["x-ots-signature"] == sign(f"{self.path}\nPOST\n\n{own_headers(self.headers)}")
        is_whole = self.headers["x-ots-contentmd5"] == encode(hashlib.md5(body).digest())
        datetime.strptime(self.headers["x-ots-date"], "%Y-%m-%dT%H:%M:%S.%f%z")
        if not (is_signed and is_whole and self.headers["x-ots-accesskeyid"] == ACCESS_ID):
            raise Refusal("OTSAuthFailed", "Signature mismatch.")
        return INSTANCES[self.headers["x-ots-instancename"]]

    def do_POST(self):
        body, call, status, fault = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.path[1:], 200, None
        try:
            with LOCK:
                instance = self.authenticate(body)
                instance.calls.append(call)
                if (fault := instance.next_fault(call)) and fault.startswith("OTS"):
                    raise Refusal(fault, "a planted fault")
                request, response = getattr(pb, f"{call}Request").FromString(body), getattr(pb, f"{call}Response")()
                require(request.IsInitialized(), "A required field is missing")
                getattr(instance, call)(request, response)
        except Refusal as refusal:
            code, message = refusal.args
            status, response = STATUSES.get(code, 503), pb.Error(code=code, message=message)
        if fault == "mute":
            self.close_connection = True
            return
        body = bytearray(response.SerializeToString())
        headers = {
            "x-ots-contentmd5": encode(hashlib.md5(body).digest()),
            "x-ots-contenttype": "protocol buffer",
            "x-ots-date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "x-ots-requestid": "1",
        }
        if status != 403:
            headers["Authorization"] = f"OTS {ACCESS_ID}:{sign(own_headers(headers) + self.path)}"
        if fault == "flip":
            body[len(body) // 2] ^= 1
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
