## Problems

job-unknown-type = unknown job type `{ $name }`
    .remedy = Use one of { $known }, or define [job_types.{ $name }] in dagferry.toml
job-key-missing = a { $job_type } job needs `{ $key }`
    .explain = The key is missing or blank. Set it in the job, or in a `.properties` file that the job inherits.
job-database-silent = { $database } did not complete the login within { $seconds } seconds
    .explain = Check the host and the port, and any firewall on the way.
job-sql-script-missing = a sql job needs `sql.query` or `sql.script`
    .explain = Write the SQL in `sql.query`, or name a file in `sql.script`.
job-sql-script-twice = both `sql.script` and `sql.query` are set
    .remedy = Keep one of the two
job-hive-script-missing = a hive job needs `hive.script`, `hive.query`, `sql.script` or `sql.query`
    .explain = Write the SQL in `hive.query`, or name a file in `hive.script`.
job-classpath-missing = a javaprocess job needs `classpath`, or a jar in its working folder
    .explain = Without `classpath`, the jars in the working folder are used, and there are none.
job-wait-target = a wait job needs exactly one of `wait.file`, `wait.query`, `wait.flow` and `wait.table`
    .explain = One job waits for one thing. To wait for several, use several jobs.
job-lineage-not-recorded = the load is done, but it could not be recorded for the Tables page: { $error }
    .explain = The table does not count as loaded for this date, so `wait.table` goes on waiting. Check that the disk has room, and run the job again.
job-wait-interval-zero = `wait.interval` must be longer than zero
    .explain = It is the pause between two checks. Write a length of time such as `30s`.
job-wait-bad-offset = `wait.offset` is `{ $offset }`
    .remedy = Give a whole number of days, such as -1
job-wait-needs-engine = only an engine can wait for { $name }
    .explain = The engine waits for flows and tables itself, but this job reached an executor. Please report this as a bug.
job-follows-one-file = a follower runs exactly one job file, and cannot verify
    .remedy = Give each file, and each `datax.verify`, a job of its own
job-bad-verify-mode = `datax.verify` must be check, repair or delete
    .explain = `check` only compares. `repair` also writes missing and different rows. `delete` also removes extra rows.
job-file-missing = there is no file { $file }
    .remedy = Add it, or have an earlier job write it
job-file-unreadable = cannot read { $file }: { $error }
    .explain = Check that the job's Unix user may read the file.
job-file-too-large = cannot read { $file }: it is larger than { $limit } MiB
    .explain = A script or a sync job is read into memory whole. Split it, and keep data out of it.
job-script-not-utf8 = this line is not UTF-8
    .remedy = Save the file as UTF-8
job-undefined-variable = undefined variable {"${"}{ $name }{"}"}
    .remedy = Define it, or give it to the run
job-command-empty = the command is empty
    .explain = Nothing is left of the command once its variables are filled in. Check their values.
job-cannot-start = cannot start { $program }: { $error }
    .explain = The program must be executable, and either on the job's PATH or named by its path. A job has the engine's PATH unless it sets `env.PATH`. Commands run with no shell unless `shell=true`.
job-exit-status = exit status { $status }
    .explain = The job's program ended with a status other than 0. Its own output, in the job's log, says why.
job-ended-by-signal = it was ended by signal { $signal }
    .explain = The program crashed, or something else killed it. Signal 9 often means that the machine ran out of memory.
job-stopped = it was stopped
    .explain = The job was killed or timed out. Run it again if its work is still needed.
job-process-unkillable = its process { $pid } belongs to another user and still runs
    .remedy = End that before running the job again
job-keeper-ended = its keeper ended before the job started
    .explain = The process that supervises the job was killed before the job started. Check the machine's memory and its system log.
job-folders-too-deep = its folders are nested more than { $limit } deep
    .explain = A re-run copies the files that the earlier run left. Remove the deep folders there, or start a new run.
job-output-not-a-file = JOB_OUTPUT_PROP_FILE is not a regular file
    .explain = Write to the file. Do not replace it with a pipe, a device or a folder.
job-output-unreadable = JOB_OUTPUT_PROP_FILE cannot be read: { $error }
    .explain = Write to the file without changing its owner or mode.
job-output-too-large = JOB_OUTPUT_PROP_FILE is larger than { $limit } MiB
    .remedy = Pass a path instead
job-output-not-utf8 = JOB_OUTPUT_PROP_FILE is not UTF-8
    .explain = Make the job write its outputs in UTF-8.
job-output-not-json = JOB_OUTPUT_PROP_FILE must hold one JSON object, such as {"{"}"rows": 5{"}"}: { $error }
    .explain = Each member of the object becomes an output of the job. Write the file once, or leave it empty.
job-proxy-user-missing = this host has no user { $name }
    .explain = `user.to.proxy` must name a Unix user of the host that runs the job.
job-proxy-user-is-root = `user.to.proxy` is { $name }, but no job may ask to run as root
    .explain = Name a user whose id is not 0.
job-proxy-needs-root = only an engine that runs as root can run a job as { $name }
    .remedy = To run every job as the engine's user, set `jobs.proxy_users = "ignore"` in dagferry.toml
job-not-retried = { $error }. It is not retried, since rows that it has loaded could be doubled
    .explain = The job failed after some rows may have been committed. Check the target, then run it again with `--confirm`.
job-load-crashed = the load crashed, so look at its target before running it again: { $panic }
    .explain = This is a bug in dagferry or in a plugin. Please report it, with the job's log.
job-rows-differ = { $count ->
        [one] 1 row of the target is
       *[other] { $count } rows of the target are
    } not as in the source
    .explain = The job's log lists the rows. `datax.verify=repair` writes them again, and `delete` also removes extra rows.
job-expect-failed = `{ $condition }` does not hold: { $values }
    .remedy = A retry will not help. Correct the data or `sql.expect`, or accept this one run with `rerun --accept JOB`
job-expect-accepted = accepted for this run: `{ $condition }` does not hold: { $values }
    .explain = A user has accepted this failure, so the job succeeds. The next run is checked again.
job-expect-needs-server = `sql.expect` cannot see the rows that the `hive` program prints
    .remedy = Set `sql.datasource` or `sql.url`, so that the job runs over HiveServer2

## Text

job-data-source-prefixes = Use a URL that begins with one of these: { $known }
job-in-template = in the command of job type `{ $job_type }`
job-hint-no-working-folder = Its working folder { $folder } is missing
job-hint-no-interpreter = The interpreter on its `#!` line is missing, as when the file has Windows line ends
job-hint-dot-slash = Write ./{ $program } for a file in the working folder
job-hint-check-path = Check its name and the job's PATH; shell syntax needs `shell=true`
job-hint-not-executable = Make it executable, or write `sh { $program }`
job-leftover-output-dropped = The command left something running, whose output is dropped
job-leftover-output-unreadable = The command left something running, whose output cannot be read: { $error }
job-dirty-rows-not-copied = The dirty rows are only in { $path }: { $error }
job-log-gap = { $bytes } bytes of this log are left out here
job-wait-started = Every { $interval }, { $step }
job-step-follow = follow the log with { $file }
job-step-sync = sync { $file }
job-step-verify = verify { $file }
job-step-query = on { $database }: { $query }
job-step-script = on { $database }: the script { $file }
job-step-wait-file = wait for the file { $location }
job-step-wait-row = wait for a row on { $database }: { $query }
job-step-wait-flow = wait for flow { $flow }
job-expect-no-row = the last query gave no row
job-step-wait-table = wait for table { $table }
