"""Gives each test a project in the mock of MaxCompute, and pyodps to fill and read it."""

from datetime import date, datetime
from decimal import Decimal

import judge
import odps_mock
from odps import ODPS, options
from odps.tunnel import TableTunnel
from pandas import Timestamp

options.enable_schema, options.struct_as_dict, options.local_timezone = False, True, False
options.retry_times = 0


def new_scope(name, address):
    mock = odps_mock.PROJECTS[name] = odps_mock.Project()
    odps = ODPS(odps_mock.ACCESS_ID, odps_mock.ACCESS_KEY, name, f"http://{address}/api")

    def sql(*statements):
        for statement in statements:
            odps.run_sql(statement).wait_for_success(interval=0.01)

    def insert(table, rows, partition=None):
        if partition:
            levels = ",".join("{}='{}'".format(*level.split("=")) for level in partition.split(","))
            sql(f"alter table {table} add if not exists partition ({levels})")
        upload = TableTunnel(odps).create_upload_session(table, partition)
        with upload.open_record_writer(0) as writer:
            for row in rows:
                writer.write(upload.new_record(row))
        upload.commit([0])

    def rows(table, partition=None):
        download = TableTunnel(odps).create_download_session(table, partition_spec=partition)
        with download.open_record_reader(0, download.count, append_partitions=False) as reader:
            return [list(record.values) for record in reader]

    def partitions(table):
        names = [str(it.partition_spec).replace("'", "") for it in odps.get_table(table).partitions]
        return {name: sorted(rows(table, name)) for name in names}

    login = {"accessId": odps_mock.ACCESS_ID, "accessKey": odps_mock.ACCESS_KEY}
    return {
        "keys": {"odpsServer": odps.endpoint, "project": name, **login},
        "mock": mock,
        "same": judge.same,
        **{it.__name__: it for it in (sql, insert, rows, partitions, date, datetime, Decimal, Timestamp)},
    }


judge.serve(odps_mock.Handler, new_scope)
