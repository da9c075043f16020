-copy-again = To copy all rows again, run `dagferry checkpoint reset JOB`, the job, and then `dagferry verify JOB --delete`
-skip-column = Leave it out of `column`, or follow a `cursor`

## Problems: the server

binlog-wrong-setting = the server's { $name } is { $value }
    .remedy = Its log can be followed only with { $name } = '{ $wanted }'
binlog-replica-not-logging = the server is a replica, and does not log the changes that it replicates
    .remedy = Follow its primary, or start it with log_slave_updates
binlog-database-not-logged = the server does not log the table's database
    .remedy = Check the server's binlog_do_db and binlog_ignore_db
binlog-end-unknown = the server does not say where its log ends
    .explain = The server gave no file and position in its binlog status. Check that log_bin is on, and that the URL leads to the server itself and not to a proxy.
binlog-xa-stays-prepared = the XA transaction { $name } stays prepared, and a first load would miss its rows
    .remedy = Commit it or roll it back: XA RECOVER lists it
binlog-stream-stopped = the server stopped sending its log
    .explain = The connection closed, or was silent for ten minutes. The next run goes on from the saved position.
binlog-reset-while-read = the log was reset while it was read
    .explain = The server's log began again, as after RESET MASTER. The next run checks each saved position, and says what to do.

## Problems: the table

binlog-remote-engine = the table's engine, { $engine }, keeps the rows elsewhere, so the log does not show their changes
    .remedy = Follow the tables that hold the rows
binlog-versioned-by-transaction = the table is versioned by transaction ids, so the server logs its changes as statements
    .remedy = Follow a `cursor`, and catch the deletes with `dagferry verify --delete`
binlog-cascade = the log does not show the rows that this foreign key changes: { $constraint }
    .remedy = Set "allowCascades": true in `incremental`, and catch those changes with `dagferry verify JOB --delete`
binlog-unknown-column = the log has no column { $column }
    .remedy = List only the table's own columns, `*` and @shard in the reader's `column`
binlog-columns-changed-meanwhile = the table's columns changed while they were read
    .explain = The table was altered just as the job started. Run the job again.
binlog-compressed-column = the table's rows cannot be read from the log, because { $column } is COMPRESSED
    .remedy = Remove COMPRESSED from the column, or follow a `cursor`
binlog-old-time-format = the table's rows cannot be read from the log, because { $column } has fractions of a second in an old format
    .remedy = Rebuild the table with ALTER TABLE … FORCE, or follow a `cursor`
binlog-ambiguous-label = { $column } cannot be read from the log, because it has a label with `?`, which is also how the server lists an emoji
    .remedy = { -skip-column }
binlog-unsupported-type = { $column } cannot be read from the log, because it has the type { $kind }
    .remedy = { -skip-column }
binlog-unsupported-charset = { $column } cannot be read from the log, because it has the character set { $charset }
    .remedy = { -skip-column }

## Problems: the position

binlog-bad-position = "{ $text }" is not a position in the server's log
    .remedy = Write the file and the byte: binlog.000007:1234
binlog-checkpoint-damaged = a checkpoint is damaged: { $error }
    .remedy = Restore it, or delete it to copy all rows again
binlog-other-server = the saved position is in the log of server { $saved }, and this is server { $current }
    .remedy = { -copy-again }
binlog-server-behind = this server has taken another's place, and lacks transactions that the target has: the position is { $gtids }, and the server has only { $has }
    .remedy = If it is still catching up, wait. Otherwise the failover has lost them. { -copy-again }
binlog-other-order = this server has taken another's place, and has committed the transactions around { $gtids } in another order
    .remedy = Turn on replica_preserve_commit_order. { -copy-again }
binlog-gtids-purged = this server has taken another's place, and its log does not reach back to { $gtids }
    .remedy = Let replicas log what they replicate, and keep their logs as long as the primary does. { -copy-again }
binlog-server-replaced = another server has taken the address while the log was read
    .explain = This happens at a failover. The next attempt finds each position on the new server, by GTID.
binlog-position-purged = the log no longer has the saved position, { $position }: it was purged or reset
    .remedy = Keep logs for longer than the job may pause. { -copy-again }
binlog-reset = the log was reset, and the saved position, { $position }, is in an earlier file of that name
    .remedy = { -copy-again }

## Problems: what is in the log

binlog-statement-logged = the log has a statement in place of the changed rows, as from a session whose binlog_format is not ROW: { $statement }
    .explain = The log does not say which rows the statement changed. Copy the table again, and let every session that writes it use binlog_format = ROW.
binlog-partial-row = the log has only a part of a row, from a session whose binlog_row_image is not FULL or that has binlog_row_value_options
    .explain = Only whole rows can be applied. Copy the table again, and let no session that writes it change these settings.
binlog-xa-prepared = an XA transaction changed the table, and may yet be rolled back
    .explain = The rows of a two-phase XA transaction are logged before its outcome is known, so they cannot be applied. Copy the table again.
binlog-rollback-logged = a transaction that changed the table was logged with a rollback
    .explain = This happens when a transaction also changes a table that cannot roll back, such as a MyISAM table. Copy the table again.
binlog-incident = the server has noted that its log lacks changes
    .explain = The server could not log some changes, and logged an incident in their place. Look in its error log for the reason, and copy the tables again.
binlog-compressed-events = the log was written with log_bin_compress
    .explain = MariaDB's compressed events cannot be read. Turn log_bin_compress off, and copy the tables again.
binlog-event-unreadable = an event of the log cannot be read: { $error }
    .remedy = { -copy-again }
binlog-rows-unreadable = the rows in an event of the log are missing or cut short
    .remedy = { -copy-again }
binlog-value-unreadable = a value in the log does not fit its column, { $column }
    .remedy = { -copy-again }

## Text

binlog-copy-again = { -copy-again }
binlog-grant-replication = If access is denied: GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.*
binlog-grant-process = If access is denied: a first load needs GRANT PROCESS ON *.*
binlog-waiting-for-xa = Waiting for the XA transaction { $name }, which is prepared
binlog-failed-over = The source is now server { $server }, where { $gtids } is at { $position }
