## Problems

clickhouse-error = { $text }
    .explain = These are the words of the server.
clickhouse-login-refused = { $detail }
    .remedy = Check the user name and the password
clickhouse-permission-denied = { $detail }
    .remedy = Grant the user this right. A load needs to create, alter and drop tables beside its target, unless it says "commit": "batch"
clickhouse-table-missing = { $detail }
    .remedy = Check the names of the table and of the database
clickhouse-not-in-catalog = { $table } is not in system.tables
    .remedy = Name a table, and not a function or a query
clickhouse-other-server = the answer is not that of ClickHouse
    .remedy = Give the port of its HTTP interface, which is usually 8123
clickhouse-too-old = this is ClickHouse { $version }, and keeping a table up to date needs 23.3 or later
    .remedy = Load the whole table or a partition instead, or upgrade the server
clickhouse-unknown-zone = the time zone { $name } is not known on this machine
    .remedy = Install or update the package tzdata
clickhouse-type-unsupported = column { $column } has the unsupported type { $sql_type }
    .remedy = Leave it out of `column`, or read it with toString() or finalizeAggregation()
clickhouse-value-unfit = { $sql_type } cannot hold { $value }
    .explain = The server would store another value in its place. Use a wider type, or correct the value.
clickhouse-too-many-bytes = the text has more than { $limit } bytes
    .explain = The column is a FixedString. Widen it, or use String.
clickhouse-not-json = { $value } is not JSON in the shape of { $sql_type }
    .explain = An array takes [1, 2], a map takes an object, and a tuple takes either. Convert the value to JSON in the source's query.
clickhouse-json-number = a JSON column would not keep the number { $value } at { $path }
    .explain = The type keeps integers of 64 bits, and Float64. A path with a declared type must also hold the number. Write it as a JSON string, or use a String column.
clickhouse-json-too-deep = the JSON has more than { $limit } levels
    .explain = Use a String column for it.
clickhouse-row-too-long = a row has more than { $limit } MiB
    .remedy = Leave its longest column out, or read a part of it
clickhouse-rows-cut-short = the answer ended in the middle of a row
    .explain = The server or a proxy closed the connection. Look in the server's log, and run the job again.
clickhouse-insert-ended-early = the server ended an insert before it had all the rows
    .explain = The server or a proxy closed the connection. Look in the server's log, and run the job again.
clickhouse-cannot-upsert = only a ReplacingMergeTree overwrites rows, and only by its whole sorting key, all of which must be in `column`
    .remedy = Use ENGINE = ReplacingMergeTree ORDER BY (the key), with "writeMode": "update" or "replace". Or insert, and remove the old rows in `preSql`
clickhouse-partition-outside-key = { $column } is in the partition key but not in the sorting key, so a row whose { $column } changes would be there twice
    .remedy = Add it to ORDER BY, or partition the table by columns of its key
clickhouse-update-resets-column = ClickHouse replaces whole rows, so an update would reset { $column }
    .remedy = Add it to `column`, or say "writeMode": "replace" if that is wanted
clickhouse-target-written = others have added rows during the load, which replacing the table or its partition would discard
    .remedy = Run the job when nothing else writes there, or set "commit": "batch" to run `preSql` before the load
clickhouse-outside-partitions = some rows belong to the partition { $id } of this replicated table, which `preSql` does not drop
    .remedy = Make the reader's `where` and the dropped partitions agree, or set "commit": "batch"
clickhouse-target-altered = the table was altered during the load
    .remedy = Run the job again
clickhouse-lock-lost = the job could not renew its lock for { $seconds } seconds, so another may have written the table
    .remedy = Run the job again

## Text

clickhouse-staging = making a staging table
clickhouse-commit-unknown = The commit had begun. The table may hold all of the load, some of it or none; look before you run the job again
clickhouse-widen-column = Widen the column: { $sql }
