"""Runs the batches on standard input through FreeTDS, and prints the last one's rows as JSON.

Usage: client.py HOST:PORT DATABASE. The user is sa.
"""

import json
import os
import sys

import pymssql


def text(value):
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value)


password = os.environ["DAGFERRY_TEST_SQLSERVER_PASSWORD"]
with pymssql.connect(sys.argv[1], "sa", password, sys.argv[2], autocommit=True, tds_version="7.4") as connection:
    cursor = connection.cursor()
    for batch in sys.stdin.buffer.read().decode().split("\nGO\n"):
        cursor.execute(batch)
    json.dump([list(map(text, row)) for row in cursor.fetchall()] if cursor.description else [], sys.stdout)
