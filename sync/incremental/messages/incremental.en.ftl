## Problems

incremental-not-a-database = needs a reader of a SQL database
    .explain = Only a database's rows can be followed by a cursor or a log. Remove `incremental`, or use a reader such as mysqlreader.
incremental-unsupported-target = an incremental job cannot keep its position in this kind of target
    .remedy = Write to a SQL database that can upsert, or with txtfilewriter, hdfswriter or hivewriter
incremental-must-append = an incremental job adds to the files of its earlier runs
    .remedy = Write "append"
incremental-ignores-changes = would drop every change to a row
    .remedy = Write "update"
incremental-has-script = cannot be part of a job that commits page by page
    .remedy = Make it a `sql` job of its own in the flow
incremental-cannot-delete = rows cannot be deleted from this kind of target
    .remedy = Load a table instead
incremental-no-target-key = no primary key, and no unique key of NOT NULL columns, is among the writer's columns, so a row that is read again would be doubled
    .remedy = Give the table such a key, and list its columns in `column`
incremental-no-database = the writer names no database, to hold { $table }
    .remedy = Name one in its `jdbcUrl`
incremental-target-is-gone = table { $table } is gone, and a new one would lack the rows copied so far
    .remedy = To copy them again, run `dagferry checkpoint reset JOB`, with `--table` for one shard
incremental-target-is-empty = table { $table } has been emptied, so it lacks the rows copied so far
    .remedy = To copy them again, run `dagferry checkpoint reset JOB` for every job that writes it, before any of them runs. If another program is meant to take them away, set `incremental.allowEmptiedTarget`
incremental-already-running = another run of this job is in progress
    .remedy = Let it end: it copies the same rows
incremental-concurrent-commit = another run of this job moved the position meanwhile, so this page is dropped
    .remedy = Nothing is lost: the next run goes on from there
incremental-several-checkpoint-files = it has several checkpoint files for one `fileName`
    .remedy = Two first runs began at once. Empty the folder, and run one
incremental-checkpoint-too-new = a checkpoint has version { $version }, and this dagferry reads up to { $supported }
    .remedy = Upgrade dagferry
incremental-checkpoint-damaged = a checkpoint is damaged: { $error }
    .remedy = Restore it, or delete it to copy all rows again
incremental-job-changed = the job or its table has changed since the position was saved: { $changes }
    .remedy = The rows copied so far do not follow the change. To copy all rows again, run `dagferry checkpoint reset JOB`; to go on from here, `dagferry checkpoint set JOB`
incremental-no-saved-position = no position is saved for { $table }
    .explain = The table has not been loaded yet, or has another name. `dagferry checkpoint show` lists the job's tables.
incremental-nothing-to-set = there is no such position to set
    .remedy = `dagferry checkpoint show` lists the job's tables
incremental-not-one-column = { $columns } does not name one column each
    .remedy = Write several as a list: ["a", "b"]
incremental-key-not-comparable = its key cannot be compared with its own text, as a float cannot
    .remedy = Name another as `incremental.key`
incremental-clean-up-failed = cleaning up failed: { $error }
    .explain = Staged files could not be removed. They are hidden from readers, and hold no committed rows.
incremental-columns-changed-meanwhile = the table's columns changed while it was copied
    .explain = The page is dropped, and read again with the new columns.
incremental-table-stopped = a table has stopped: { $error }
    .explain = The table stays at its own position, and the others go on. Once the cause is mended, it catches up from there and skips nothing.

## Text

incremental-reading = Reading { $sql }
incremental-locking = locking the job
incremental-create-checkpoints = Have this run once: { $sql }
incremental-key-changed = `{ $key }` was { $old } and is { $new }
incremental-absent = absent
incremental-tables-stopped = { $count } tables have stopped ({ $tables }), first
