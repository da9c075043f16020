## Problems

sqlreader-tables-and-queries = some entries have `table` and others `querySql`
    .remedy = Use the same one in all
sqlreader-ignored-beside-query = has no effect beside `querySql`
    .remedy = Remove it, or use `table`
sqlreader-pattern-beside-table = `tablePattern` takes no `table`, and at most one `querySql`
    .explain = The pattern finds the tables, so the entry cannot list them too.
sqlreader-clause-needs-table = { $clause } can be added only to the names in `table`
    .remedy = Write it into `querySql` yourself, or list the tables
sqlreader-table-or-query = needs either `table` or `querySql`
    .remedy = Give exactly one of them
sqlreader-no-url = `jdbcUrl` is blank
    .explain = Each entry of `connection` needs at least one URL.
sqlreader-health-check-failed = the health check `{ $check }` did not give one row holding 0
    .remedy = A reader's `preSql` only chooses among its URLs
sqlreader-no-replica-status = this kind of database cannot tell how far a replica is behind
    .remedy = Remove `checkSlave`
sqlreader-replication-stopped = replication has stopped
    .explain = `checkSlave` is set, and this replica no longer follows its primary. Restart replication, or add another URL.
sqlreader-replica-behind = the replica is { $seconds } s behind, and still lacks some of yesterday
    .explain = `checkSlave` is set. Run the job again when the replica has caught up, or add another URL.
sqlreader-snapshot-lost = the connections that held the job's snapshot were lost
    .remedy = Run the job again
sqlreader-bad-split-key = `splitPk` { $key } is not one column of integers or text
    .remedy = Name such a column, best an indexed one, or leave `splitPk` out
sqlreader-columns-differ = its columns ({ $names }) could pair up with the first table's ({ $first }) by name or by position
    .remedy = Read each table with a `querySql` that lists its columns in one order
sqlreader-zone-unknown = A database did not tell its time zone, so the job's is that of its other database, or else GMT+8: { $error }
    .explain = This matters only where a time with no zone becomes an instant, or the reverse. Set `common.column.timeZone` to choose the zone.
sqlreader-zones-differ = The source's sessions are in different time zones ({ $one } and { $other }). The job's zone is the first
    .remedy = Set `common.column.timeZone` to choose the zone

## Text

sqlreader-next-url = Trying the next jdbcUrl, after { $error }
sqlreader-reading = Reading { $sql }
sqlreader-range = table { $table }, { $range }
sqlreader-splitting-by-storage = Splitting { $table } by where its rows are stored
sqlreader-splitting-by-key = Splitting { $table } by its primary key, { $column }
sqlreader-reading-whole = Reading each table whole, since its ranges could share no snapshot
sqlreader-no-shared-snapshot = No snapshot can be shared: { $error }
sqlreader-one-connection = Reading all ranges on one connection, so that they see the same data
sqlreader-joining-snapshot = joining the job's snapshot
