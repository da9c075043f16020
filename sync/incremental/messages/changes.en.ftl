## Problems

changes-no-source = dagferry cannot follow the log of { $database }
    .remedy = Follow a `cursor`, and catch the deletes with `dagferry verify --delete`
changes-not-a-column = the log has no column { $column }
    .remedy = List only names, `*` and @shard in the reader's `column`
changes-no-key = the table has no primary key, by which to follow its rows
    .remedy = Give it one, or a unique key of NOT NULL columns
changes-position-of-cursor = the saved position is of a cursor, and the job now follows a log
    .remedy = Give the position to go on from, or reset it
changes-has-query = `querySql` cannot be applied to a log
    .remedy = Name the tables, and use `column` and `where`
changes-target-is-files = rows cannot be deleted from files
    .remedy = Add "as": "changes" to `incremental`, or load a table instead
changes-rows-not-told-apart = the table was emptied or replaced, and its rows cannot be found in the target, because other shards write there too or the key is transformed
    .remedy = Delete its rows from the target, and run `dagferry checkpoint reset JOB --table NAME`. With @shard in the reader's `column`, shards are told apart
changes-transformer-unsteady = a transformer let a row through once, and dropped it another time
    .remedy = On a log, each row passes the transformers more than once. Let them depend on the row alone
changes-replaced = table { $table } was replaced or altered in a way that the log does not show row by row, so it is copied again
    .explain = This follows RENAME, DROP PARTITION, an online schema change tool and the like. Rows that the source no longer has are deleted first. A list of changes gets a `truncate` row, and then all rows as `read`.

## Text

changes-at = at { $position }
changes-copy-again-or-skip = To copy all rows again, run `dagferry checkpoint reset JOB`, the job, and then `dagferry verify JOB --delete`. If you have made the same change in the target by hand, go on after it: `dagferry checkpoint set JOB { $position } --table { $table }`
changes-copying = Copying { $table } of { $source }, to follow it from { $position }
changes-following = Caught up with the log, and following it
