## Problems

evolve-not-allowed = the source's columns have changed, and the job may not alter this table
    .remedy = Set "schemaChanges": "evolve" in the writer, or run: { $sql }
evolve-cannot-alter = the source's columns have changed in a way that dagferry cannot carry to this kind of database
    .remedy = Make this change by hand, and run the job again: { $sql }
evolve-types-conflict = column { $column } is { $was } in the target and has become { $is } in the source, and no type holds the values of both
    .explain = Converting the target's values could lose some, so that is left to you. Afterwards the table is copied again.
evolve-key-changed = the source's key has changed from ({ $old }) to ({ $new }), so different rows could overwrite each other
    .remedy = Give the target the new key, and run `dagferry checkpoint reset JOB --table NAME`, the job, and then `dagferry verify JOB --delete`
evolve-other-names = the source's columns have changed, and those of { $table } have other names, so it is not clear which is which
    .remedy = Alter the target to match, and run `dagferry checkpoint reset JOB --table NAME`
evolve-transformed-columns-moved = columns of the source have moved or were dropped, so a transformer's `columnIndex` may now mean another column
    .remedy = Check the transformers, list the columns in the reader's and the writer's `column`, and run `dagferry checkpoint set JOB`

## Text

evolve-running = Following a schema change: { $sql }
evolve-copying-again = Copying { $table } again, since a schema change has changed the values of its rows
evolve-table-renamed = The source has renamed { $old } to { $new }, which goes on from its position
evolve-cannot-rename = The target's { $table } keeps its name, and the renamed table is copied as a new one: { $error }
