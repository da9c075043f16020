-copy-again = To copy all rows again, run `dagferry checkpoint reset JOB`, the job, and then `dagferry verify JOB --delete`

## Problems: the server

wal-old-server = the log of a server older than PostgreSQL 11 does not show every change
    .remedy = Upgrade the server, or follow a `cursor`
wal-wrong-level = the server's wal_level is { $level }
    .remedy = Set wal_level = 'logical', and restart the server
wal-standby = the server is a standby
    .remedy = Follow its primary
wal-encoding = the log cannot be read with `encoding`
    .remedy = Remove `encoding`, or follow a `cursor`
wal-stream-stopped = the server stopped sending its log
    .explain = The server shut down, or was silent for too long. The next run goes on from the saved position.
wal-message-unreadable = the server sent a replication message that cannot be read
    .explain = Check that the URL leads to PostgreSQL itself, and not to a pooler or a proxy.

## Problems: the table

wal-not-logged = the log does not show this table's rows: it is a view, is unlogged or foreign, or has children that are not partitions
    .remedy = Follow the tables that hold the rows, or a `cursor`
wal-row-security = row security hides rows of the table from this user, and the log would show them
    .remedy = Give the user BYPASSRLS, or follow a `cursor`
wal-no-identity = { $table } has no replica identity, so its updates and deletes would fail once it is published
    .remedy = Give it a primary key that is not deferrable, or run: ALTER TABLE { $table } REPLICA IDENTITY FULL
wal-no-old-values = the job needs the old values of { $column }, and the log does not have them
    .remedy = Run: ALTER TABLE { $table } REPLICA IDENTITY FULL
wal-value-not-found = the log lacks a large value of { $table }, and the key by which to read it
    .remedy = Set REPLICA IDENTITY FULL on the table and its partitions. { -copy-again }
wal-unknown-column = the log has no column { $column }
    .remedy = List only the table's own columns, `*` and @shard in the reader's `column`
wal-generated-column = the log does not have the generated column { $column }
    .remedy = Leave it out of `column`, and generate it in the target
wal-replaced-meanwhile = another table took its name while it was being copied
    .remedy = Run the job again
wal-columns-changed-meanwhile = the table's columns changed while they were read
    .explain = The table was altered just as the job started. Run the job again.
wal-table-twice = the job names this table twice
    .remedy = List it once
wal-partition-and-parent = the job follows both the partition { $table } and its parent
    .remedy = Follow only one of them, after `dagferry checkpoint reset JOB`

## Problems: the position

wal-bad-position = "{ $text }" is not a position in the server's log
    .remedy = Write an LSN, such as 16/B374D848
wal-checkpoint-damaged = a checkpoint is damaged: { $error }
    .remedy = Restore it, or delete it to copy all rows again
wal-slot-missing = the server has no replication slot { $slot }: it was dropped, or this is another server
    .remedy = { -copy-again }
wal-slot-lost = the server has removed log that the replication slot { $slot } still needed
    .remedy = Raise max_slot_wal_keep_size, or run the job more often. { -copy-again }
wal-slot-ahead = the replication slot { $slot } has moved beyond the position { $position }
    .remedy = Let nothing else read the slot. { -copy-again }
wal-other-slot = the table's position is in the replication slot { $slot }, and the job's other tables are in { $current }
    .remedy = Copy it again, with `dagferry checkpoint reset JOB --table TABLE`, and drop the slot if no job uses it
wal-slot-in-use = another connection is reading the replication slot { $slot }
    .explain = Its process is the active_pid in pg_replication_slots. If it belongs to a job that has died, end it with pg_terminate_backend.

## Text

wal-grant-replication = If access is denied: ALTER ROLE … REPLICATION
wal-ask-owner = If access is denied, let the owner of the tables run: { $sql }
wal-waiting-for-transaction = Waiting for transaction { $id } on the source to end, since a first load could miss its rows
wal-reading-in-bulk = Asking the source for { $megabytes } MB of its log in one query
wal-bulk-read-failed = The source could not give its log in one query, so it is read by replication, which is slower: { $error }
