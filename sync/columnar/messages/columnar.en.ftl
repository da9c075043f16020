## Problems

columnar-path-not-absolute = the path must start with `/`
    .remedy = The scheme and host belong in `defaultFS`
columnar-wildcard-in-folder = a folder to write to cannot hold `*` or `?`
    .remedy = Name one folder
columnar-hidden-file-name = Hive skips files whose names begin with `_`
    .remedy = Choose another name
columnar-encoding-differs = the files will be in { $encoding }, where DataX wrote UTF-8
    .remedy = Remove `encoding` unless the table sets `serialization.encoding`
columnar-duplicate-column = two columns have this name
    .remedy = Rename one
columnar-unknown-codec = { $format } cannot be written with `{ $name }`
    .remedy = `compress` may be { $known }
columnar-unknown-type = `{ $name }` is not a type that can be written
    .remedy = Use boolean, tinyint, smallint, int, bigint, float, double, decimal(p,s) with p up to 38, string, varchar(n), char(n), binary, date or timestamp
columnar-bad-table-name = this is not a table name
    .remedy = Write `table` or `database.table`, in letters, digits and `_`
columnar-name-is-variable = Hive would take `{ $name }` for a variable
    .remedy = Rename it in the writer's `column`
columnar-number-out-of-range = the number is out of range
    .explain = Hive would read this value as NULL. Give the column a wider type.
columnar-text-too-long = the text is too long
    .explain = Hive would cut this value. Make the column longer, or use `string`.
columnar-orc-timestamp = ORC cannot store a fraction of the last second of 1969, nor Hive 5 to 14 October 1582
    .explain = This time would be read back as another one. Store the column as `string`.
columnar-skipped-time = the clocks of the zone that Parquet is written for skipped this time
    .explain = Parquet stores an instant, and this time was skipped when daylight saving time began. Check `parquetTimeZone`, or use ORC.
columnar-skipped-date = Hive's calendar skips from 4 to 15 October 1582
    .explain = The days between do not exist for Hive before version 3, or for Spark. Store the column as `string`.
columnar-not-text = this file is { $format }, not text
    .remedy = Set `fileType` to `{ $format }`
columnar-not-orc = this is not an ORC file
    .explain = Every file under `path` must have the format that `fileType` names.
columnar-not-parquet = this is not a Parquet file
    .explain = Every file under `path` must have the format that `fileType` names.
columnar-not-hadoop-snappy = this is not Hadoop's Snappy format
    .explain = Snappy has two file formats. For the other one, set `compress` to `framing-snappy`.
columnar-snappy-truncated = the Snappy data is cut short
    .explain = The file is still being written, or was not copied completely.
columnar-file-truncated = it is cut short or damaged
    .explain = The file is still being written, or was not copied completely.
columnar-file-damaged = it is damaged
    .explain = Its contents do not follow the format. Write the file again.
columnar-file-undecodable = it cannot be decoded: { $error }
    .remedy = If it is damaged or incomplete, write or copy it again
columnar-transactional-file = it holds the changes to a transactional table, not its rows
    .remedy = Read the table through Hive, with `rdbmsreader`
columnar-nested-int96 = the column `{ $name }` has INT96 timestamps in an array, map or struct, where they cannot be read exactly
    .remedy = Leave it out of `column`, or read the table through Hive, with `rdbmsreader`
columnar-unreadable-type = columns of type { $kind } cannot be read
    .explain = Leave the column out of `column`, or read the table through Hive, with `rdbmsreader`.
columnar-unknown-zone = it was written in the unknown time zone { $name }
    .explain = This machine's time zone database lacks the zone. Update it, or for Parquet set `parquetTimeZone`.
columnar-zone-unclear = it does not name the time zone of its INT96 timestamps, which may be this machine's ({ $host }) or the job's ({ $job })
    .remedy = Set `parquetTimeZone` to the zone of the Hive or Spark that wrote it
columnar-too-few-columns = the job asks for the column of index { $index }, but the file has only { $count } columns
    .explain = The file changed after the job began. Run the job again.
columnar-no-such-column = column of index { $index }: the widest file has only { $count } { $count ->
        [one] column
       *[other] columns
    }
    .explain = Indexes start at 0. Partition columns are not in the files; name them in `hivePartitionColumn`.
columnar-column-needs-name = `supportAddMiddleColumn` finds columns by name
    .remedy = Give a `name` to each entry that has an `index`
columnar-column-renamed = column of index { $index }: it is `{ $name }` in one file and `{ $other }` in another, which could be one renamed column or two different ones
    .remedy = If it was renamed, read the old and the new files in separate jobs. Otherwise give each entry a `name` and set "supportAddMiddleColumn": true
columnar-columns-differ = The files differ in their columns, which are matched by name and are NULL where a file lacks them. The order is ({ $first }); another file has ({ $other })
    .explain = This is usual after a table has gained a column. Check that the writer's columns are in the order shown.
columnar-column-absent = No file has a column `{ $name }`, so it will be NULL
    .explain = Check the `name` in the reader's `column`.
columnar-partition-folders = its path has { $count } folders named `{ $name }=...`
    .remedy = `hivePartitionColumn` needs exactly one
columnar-partition-not-utf8 = its value is not UTF-8
    .explain = The `%` escapes in the folder's name do not spell UTF-8 text. Rename the folder.

## Text

columnar-in-partition = partition { $name }
