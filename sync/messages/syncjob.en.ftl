## Problems

syncjob-handler-unsupported = handlers are not supported
    .remedy = Make it a job of its own in the flow
syncjob-several-contents = a job has one reader and one writer, and DataX skips this entry without a warning
    .remedy = Move it to a job file of its own
syncjob-no-log = the job has no log to follow
    .remedy = Its reader needs "incremental": {"{"}"log": "binlog"{"}"}, or "wal" for PostgreSQL
syncjob-not-incremental = the job's reader has no `incremental`
    .explain = Only an incremental job has checkpoints. Any other job copies all rows at each run.
syncjob-verify-pre-sql = verifying would run the reader's `preSql`, which may change the source
    .remedy = Verify a copy of the job without it
syncjob-not-verifiable = the job's target cannot be read back, so it cannot be verified
    .explain = The target must be one SQL table, a Hive table, or a folder of ORC or Parquet files. An incremental job needs SQL tables at both ends, and a folder takes no --target-where.
syncjob-mixed-escapes = its databases need different escapes for a value in it
    .remedy = Use one job for each kind of database
syncjob-table-mark-in-data = a value holds `@table`, which stands for the table's name
    .remedy = If that is meant, write {"${raw:name}"} for {"${name}"}
syncjob-data-in-script = a run parameter, output or secret is neither a number nor plainly inside double quotes
    .remedy = Quote it. If it is meant to be code, write {"${raw:name}"} for {"${name}"}
syncjob-gates-need-whole-load = an incremental job commits page by page, so it cannot check `expect` before it changes its target
    .remedy = Remove `expect`, and check the target in a later `sql` job, with `sql.expect`
