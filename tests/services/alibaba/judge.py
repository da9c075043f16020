"""Runs the tests' scripts in a process that has a mock, and an SDK that can reach only that mock.

A test connects to the socket and sends a line with its scope, then a script. It gets the script's `result`.
"""

import json
import os
import socketserver
import sys
import textwrap
import threading
import traceback
from http.server import ThreadingHTTPServer


class MockServer(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


def keep_to_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise PermissionError(f"an SDK looked for {arguments[0]}")
    if event == "socket.connect" and arguments[1][0] != "127.0.0.1":
        raise PermissionError(f"an SDK tried to reach {arguments[1]}")


sys.addaudithook(keep_to_loopback)


def serve(handler, new_scope):
    """`new_scope(name, address)` gives the variables that one test's scripts share."""
    mock, scopes = MockServer(("127.0.0.1", 0), handler), {}
    threading.Thread(target=mock.serve_forever, daemon=True).start()

    class Script(socketserver.StreamRequestHandler):
        def handle(self):
            name = self.rfile.readline().decode().strip()
            try:
                if name not in scopes:
                    scopes[name] = new_scope(name, f"127.0.0.1:{mock.server_port}")
                exec(textwrap.dedent(self.rfile.read().decode()), scopes[name])  # noqa: S102
                answer = json.dumps({"result": scopes[name].pop("result", None)})
            except Exception:  # noqa: BLE001
                answer = json.dumps({"error": traceback.format_exc(limit=4)})
            self.wfile.write(answer.encode())

    os.umask(0o077)
    socketserver.ThreadingUnixStreamServer(sys.argv[1], Script).serve_forever()


def same(found, right):
    assert found == right, f"\nfound {found!r:.3000}\nright {right!r:.3000}"
