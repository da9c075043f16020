"""As much of MaxCompute as moving rows needs: the REST API under /api, and the tunnel at the root."""

import base64
import hmac
import json
import re
import threading
import uuid
import zlib
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from odps_rows import parse, serialize, split_list

ACCESS_ID, ACCESS_KEY = "mock-id", "mock-s3cret-key"
PARTITIONS_PER_PAGE = 3
PROJECTS, LOCK = {}, threading.Lock()


class Refusal(Exception):
    """Its arguments are the status, the code and the message."""


class Project:
    def __init__(self):
        self.tables, self.sessions, self.instances = {}, {}, {}
        # For each step, what goes wrong with its next requests. See `Handler.answer`.
        self.faults = {}
        self.steps, self.statements = [], []
        self.names_tunnel, self.sign_extends, self.token = True, False, None

    def table(self, name):
        if name.lower() not in self.tables:
            raise Refusal(404, "NoSuchObject", f"Table not found - '{name}'")
        return self.tables[name.lower()]

    def run(self, sql):
        self.statements.append(sql)
        sql = re.sub(r"\s+", " ", sql.replace("`", ""))
        if found := re.fullmatch(
            r"(?i)create table (?:if not exists )?(\w+) \((.*?)\)(?: partitioned by \((.*)\))?", sql
        ):
            table = SimpleNamespace(columns=columns(found[2]), keys=columns(found[3]), is_view=False)
            table.partitions = {} if table.keys else {"": []}
            self.tables.setdefault(found[1].lower(), table)
        elif found := re.fullmatch(
            r"(?i)alter table (?:\w+\.)?(\w+) (add if not|drop if) exists partition ?\((.*)\)", sql
        ):
            partitions = self.table(found[1]).partitions
            name = ",".join(f"{key}={value}" for key, value in re.findall(r"(\w+) ?= ?'(.*?)'", found[3]))
            partitions.setdefault(name, [])
            if found[2].lower() == "drop if":
                del partitions[name]
        elif not re.match(r"(?i)(set|select) ", sql):
            raise Refusal(400, "ParseError", "ODPS-0130161: invalid token")


def columns(text):
    found = [re.fullmatch(r"(\w+) (.*?)( not null)?", part) for part in split_list(text)] if text else []
    return [{"name": part[1], "type": part[2], "isNullable": not part[3]} for part in found]


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = bytearray()
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def check_signature(self, path):
        pairs = "&".join(f"{name}={value}" if value else name for name, value in sorted(self.query.items()))
        own = sorted(f"{name.lower()}:{value}" for name, value in self.headers.items() if name.lower()[:7] == "x-odps-")
        usual = [self.headers[name] or "" for name in ("Content-MD5", "Content-Type", "Date")]
        text = "\n".join([self.command, *usual, *own, path + ("?" + pairs if pairs else "")])
        signature = base64.b64encode(hmac.digest(ACCESS_KEY.encode(), text.encode(), "sha1")).decode()
        if self.headers["Authorization"] != f"ODPS {ACCESS_ID}:{signature}":
            raise Refusal(403, "SignatureNotMatch", "ODPS-0410042:Invalid signature value")

    def route(self, path, is_rest):
        """Gives the step's name, and a function that carries it out."""
        self.check_signature(path)
        _, _, name, kind, item, *_ = [*path.split("/"), "", "", ""]
        if not name:
            return "account", lambda: '{"Tenant": {"Parameters": {}}}' if path == "/tenants" else "<Projects/>"
        if name not in PROJECTS:
            raise Refusal(404, "NoSuchObject", f"Project not found - '{name}'")
        self.project = PROJECTS[name]
        if self.headers["authorization-sts-token"] != self.project.token:
            raise Refusal(403, "Unauthorized", "the security token is wrong")
        if kind == "tables":
            self.name, self.table = item, self.project.table(item)
        if is_rest:
            step = {"": "project", "tunnel": "tunnel", "instances": "instance" if item else "submit"}.get(kind)
            step = step or ("partitions" if "partitions" in self.query else "describe")
            return step, lambda: getattr(self, f"on_{step}")(item or name)
        asked = next(
            key for key in ("uploads", "downloads", "blockid", "data", "uploadid", "downloadid") if key in self.query
        )
        step = {"blockid": "block", "downloadid": "status", "uploadid": "status"}.get(asked, asked)
        step = "commit" if (step, self.command) == ("status", "POST") else step
        return step, getattr(self, f"on_{step}")

    def answer(self):
        """A fault is `busy` or `refuse` (nothing is done), `mute` (done, with no answer), `forget` (answered, not
        done), `cut` (half an answer) or `flip` (one bit changed)."""
        url, self.body, self.extra = urlsplit(self.path), self.read_body(), {}
        self.query, is_rest = dict(parse_qsl(url.query, keep_blank_values=True)), url.path.startswith("/api/")
        status, fault, self.project = 200, None, Project()
        try:
            with LOCK:
                step, carry_out = self.route(url.path.removeprefix("/api"), is_rest)
                self.project.steps.append(step)
                fault = (self.project.faults.get(step) or [None]).pop(0)
                if fault in ("busy", "refuse"):
                    raise Refusal(
                        *((503, "ServiceUnavailable") if fault == "busy" else (400, "InvalidArgument")), fault
                    )
                body = "" if fault == "forget" else carry_out()
        except Refusal as refusal:
            status, code, message = refusal.args
            fields = {"Code": code, "Message": message, "RequestId": "1", "HostId": "mock"}
            xml = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in fields.items())
            body = f"<Error>{xml}</Error>" if is_rest else json.dumps(fields)
        body = bytearray(body.encode() if isinstance(body, str) else body)
        self.close_connection = fault in ("mute", "cut")
        if fault == "mute":
            return
        if fault == "flip":
            body[len(body) // 2] ^= 1
        self.send_response(201 if "Location" in self.extra else status)
        for name, value in {"Content-Length": len(body), "x-odps-request-id": "1", **self.extra}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_GET = do_POST = do_PUT = answer

    def on_project(self, name):
        return f"<Project><Name>{name}</Name></Project>"

    def on_tunnel(self, _):
        if not self.project.names_tunnel:
            raise Refusal(400, "NoTunnel", "this network has no default tunnel")
        return self.headers["Host"]

    def schema(self):
        return {"columns": self.table.columns, "partitionKeys": self.table.keys}

    def on_describe(self, name):
        schema = json.dumps(self.schema() | {"isVirtualView": self.table.is_view})
        return f'<?xml version="1.0"?>\n<Table><Name>{name}</Name><Schema format="Json"><![CDATA[{schema}]]></Schema></Table>'

    def on_partitions(self, _):
        names = [name for name in sorted(self.table.partitions) if name > self.query.get("marker", "")]
        marker = names[PARTITIONS_PER_PAGE - 1] if len(names) > PARTITIONS_PER_PAGE else ""
        listed = ""
        for name in names[:PARTITIONS_PER_PAGE]:
            levels = [level.split("=") for level in name.split(",")]
            levels = "".join(f'<Column Name="{key}" Value={quoteattr(value)}/>' for key, value in levels)
            listed += f"<Partition>{levels}<CreationTime>1</CreationTime></Partition>"
        return f"<Partitions><Marker>{escape(marker)}</Marker><MaxItems>3</MaxItems>{listed}</Partitions>"

    def on_submit(self, _):
        task, name = ElementTree.fromstring(self.body).find("Job/Tasks/SQL"), uuid.uuid4().hex
        instance = SimpleNamespace(task=task.findtext("Name"), error="", polls=0)
        try:
            for statement in re.findall(r"(?:'(?:\\.|[^'\\])*'|[^;'])+", task.findtext("Query")):
                if statement.strip():
                    self.project.run(statement.strip())
        except Refusal as refusal:
            instance.error = refusal.args[2]
        self.project.instances[name] = instance
        self.extra["Location"] = f"http://{self.headers['Host']}{urlsplit(self.path).path}/{name}"
        return ""

    def on_instance(self, name):
        instance = self.project.instances[name]
        instance.polls += 1
        self.extra["x-odps-start-time"] = formatdate(usegmt=True)
        result = (
            f'<Result Transform="Base64" Format="text">{base64.b64encode(instance.error.encode()).decode()}</Result>'
        )
        detail = result if "result" in self.query else f"<Status>{'Failed' if instance.error else 'Success'}</Status>"
        tasks = f'<Tasks><Task Type="SQL"><Name>{instance.task}</Name>{detail}</Task></Tasks>'
        status = "Terminated" if instance.polls > 1 else "Running"
        return f"<Instance><Status>{status}</Status>{tasks if {'result', 'taskstatus'} & set(self.query) else ''}</Instance>"

    def open_session(self, key, **more):
        partition = self.query.get("partition", "")
        if partition not in self.table.partitions:
            raise Refusal(404, "NoSuchPartition", "The specified partition does not exist.")
        rows = list(self.table.partitions[partition])
        session = SimpleNamespace(id=uuid.uuid4().hex, key=key, partition=partition, rows=rows, blocks={}, **more)
        self.project.sessions[session.id] = session
        return self.show(session)

    def session(self):
        session = self.project.sessions[self.query.get("uploadid") or self.query["downloadid"]]
        if session.partition != self.query.get("partition", ""):
            raise Refusal(400, "InvalidPartitionSpec", "the session is one of another partition")
        return session

    def show(self, session):
        shown = {session.key: session.id, "Status": session.status, "Schema": self.schema()}
        if session.key == "UploadID":
            shown["UploadedBlockList"] = [{"BlockID": number} for number in session.blocks]
        elif session.status == "normal":
            shown["RecordCount"] = len(session.rows)
        return json.dumps(shown)

    def on_uploads(self):
        return self.open_session("UploadID", status="normal", overwrites=self.query.get("overwrite") == "true")

    def on_downloads(self):
        return self.open_session("DownloadID", status="initiating" if "asyncmode" in self.query else "normal")

    def on_status(self):
        session = self.session()
        session.status = session.status.replace("initiating", "normal")
        return self.show(session)

    def open_upload(self):
        if self.session().status != "normal":
            raise Refusal(409, "StatusConflict", "the upload is closed")
        return self.session()

    def on_block(self):
        try:
            body = zlib.decompress(self.body) if self.headers["Content-Encoding"] == "deflate" else self.body
            rows = parse(body, [column["type"] for column in self.table.columns])
        except (AssertionError, IndexError, zlib.error) as error:
            raise Refusal(400, "MalformedDataStream", str(error)) from error
        self.open_upload().blocks[int(self.query["blockid"])] = rows
        return ""

    def on_commit(self):
        session = self.open_upload()
        old = [] if session.overwrites else self.table.partitions[session.partition]
        self.table.partitions[session.partition] = old + [row for rows in session.blocks.values() for row in rows]
        session.status = "closed"
        return self.show(session)

    def on_data(self):
        start, count = map(int, self.query["rowrange"].strip("()").split(","))
        names, kinds = zip(*((column["name"], column["type"]) for column in self.table.columns), strict=True)
        wanted = [names.index(name) for name in self.query.get("columns", ",".join(names)).split(",")]
        body = serialize(self.session().rows[start : start + count], kinds, wanted, self.project.sign_extends)
        if self.headers["Accept-Encoding"] == "deflate":
            self.extra["Content-Encoding"] = "deflate"
            return zlib.compress(body, 1)
        return body
