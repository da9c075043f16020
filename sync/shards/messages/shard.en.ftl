## Problems

shard-read-twice = the job reads { $shard } twice
    .remedy = Let only one entry of `connection` name it
shard-no-table = no table is LIKE { $pattern }
    .remedy = The pattern is matched with the bare names in the URL's database
shard-several-statements = here `querySql` must be one query
    .remedy = Move the other statements to `session`
shard-unsafe-name = the name { $table } cannot be made part of another name
    .remedy = Only letters, digits and `_` can. Narrow `tablePattern`
shard-same-name = @shard is the same for { $other } and { $shard }
    .remedy = Give each entry of `connection` a `shardLabel`
shard-columns-differ = the shard { $shard } differs from { $other }: its column { $number } is { $found }, and there it is { $expected }
    .remedy = List in `column` what all shards have, or alter the table
shard-keys-overlap = two shards could overwrite each other in { $target }: its key ({ $key }) runs from { $range } in { $shard }, and from { $other_range } in { $other }
    .remedy = If each shard numbers its own rows, add "@shard" to the reader's `column`, and a column for it to the target's key. If no key is ever in two shards, say "shardKeys": "unique" in the reader
shard-several-targets = this job must name one table to write
    .remedy = For a table per shard, put @table or @suffix in its name
shard-reads-its-target = the job would read { $table }, which it writes
    .remedy = Narrow `tablePattern`, or rename the target
shard-column-counts-differ = the two `column` lists are not equally long
    .remedy = Make them so, or give the table's definition as `createSql`
shard-no-column-type = the { $database } driver has no type for the column { $column }
    .remedy = Give the table's definition as `createSql`

## Text

shard-creating = creating it
shard-no-column = missing
shard-range = { $least } to { $greatest }
shard-found = { $count ->
        [one] Found 1 shard
       *[other] Found { $count } shards
    }
