"""Gives each test an instance in the mock of Tablestore, and Alibaba's SDK to fill and read it."""

import judge
import ots_mock
import tablestore as sdk


def new_scope(name, address):
    mock, key_names = ots_mock.INSTANCES.setdefault(name, ots_mock.Instance()), {}
    client = sdk.OTSClient(f"http://{address}", ots_mock.ACCESS_ID, ots_mock.ACCESS_KEY, name)

    def create(table, *keys, versions=1, **options):
        """A key is a name, a type, and perhaps AUTO_INCREMENT."""
        key_names[table] = [key[0] for key in keys]
        throughput = sdk.ReservedThroughput(sdk.CapacityUnit(0, 0))
        client.create_table(sdk.TableMeta(table, list(keys)), sdk.TableOptions(-1, versions, **options), throughput)

    def insert(table, rows):
        """A row is a list of key values, and a list of (name, value) or (name, value, timestamp)."""
        anyway = sdk.Condition(sdk.RowExistenceExpectation.IGNORE)
        items = [
            sdk.PutRowItem(sdk.Row(list(zip(key_names[table], key, strict=True)), cells), anyway) for key, cells in rows
        ]
        for start in range(0, len(items), 200):
            request = sdk.BatchWriteRowRequest()
            request.add(sdk.TableInBatchWriteRowItem(table, items[start : start + 200]))
            assert client.batch_write_row(request).is_all_succeed()

    def cells(table):
        """Gives (key values, [(name, value, timestamp)]) for each row, with all versions."""
        start, end = ([(key, bound) for key in key_names[table]] for bound in (sdk.INF_MIN, sdk.INF_MAX))
        found = []
        while start:
            _, start, page, _ = client.get_range(table, sdk.Direction.FORWARD, start, end, max_version=100)
            found += [([value for _, value in row.primary_key], list(row.attribute_columns)) for row in page]
        return found

    def rows(table):
        """Gives (key values, {name: newest value}) for each row."""
        return [(key, {name: value for name, value, _ in reversed(found)}) for key, found in cells(table)]

    login = {"accessId": ots_mock.ACCESS_ID, "accessKey": ots_mock.ACCESS_KEY}
    return {
        "keys": {"endpoint": f"http://{address}", "instanceName": name, **login},
        "mock": mock,
        "same": judge.same,
        "AUTO_INCREMENT": sdk.PK_AUTO_INCR,
        **{it.__name__: it for it in (create, insert, cells, rows)},
    }


judge.serve(ots_mock.Handler, new_scope)
