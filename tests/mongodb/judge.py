"""Runs Python for the tests. A line holds a database's name and code; the answer is its last expression."""

import ast
import datetime
import json
import os
import sys
import traceback

import bson
import pymongo
from bson import json_util

port, password = (os.environ[f"DAGFERRY_TEST_MONGODB_{name}"] for name in ("PORT", "PASSWORD"))
client = pymongo.MongoClient("127.0.0.1", int(port), username="dagferry", password=password)

for line in sys.stdin:
    database, code = json.loads(line)
    names = {**vars(bson), "datetime": datetime.datetime, "json": json, "json_util": json_util, "db": client[database]}
    try:
        *statements, last = ast.parse(code).body
        exec(compile(ast.Module(statements, []), "test", "exec"), names)  # noqa: S102 - the code is a test's own
        answer = {"value": eval(ast.unparse(last), names)}
    except Exception:  # noqa: BLE001 - the test shows it
        answer = {"error": traceback.format_exc()}
    print(json.dumps(answer, default=repr), flush=True)
