## Problems

verify-no-key = no primary key, and no unique key of NOT NULL columns, is among the writer's columns, so its rows cannot be paired with the source's
    .remedy = Give the table such a key, and list its columns in `column`
verify-duplicate-key = two rows of the source have the key { $key }, so a repair would write one over the other
    .remedy = Give the target a key that tells them apart. For shards, add "@shard" to the reader's `column`, and a column for it to that key
verify-cannot-repair = only a job between two SQL tables can be repaired
    .remedy = Verify it without repairing, and run the job again if rows differ
verify-too-few-columns = the target's files have only { $count } columns
    .remedy = Run the job before you verify it
verify-column-counts-differ = the source has ({ $source }), and the target has ({ $target })
    .remedy = Make the two `column` lists equally long
verify-ambiguous-columns = only some names agree, and not in their positions: the source has ({ $source }), and the target has ({ $target })
    .remedy = In place of "*", list the writer's `column` in the order of the source's
verify-target-is-shared = { $table } also has rows from { $other }, which this job does not read and would delete
    .explain = Another incremental job writes the same table. Pick this job's rows with --target-where.
verify-filter-fails = the target cannot be filtered: { $error }
    .explain = The target's server refused the condition, which may be in the source's SQL. Give one in the target's SQL with --target-where.
verify-scope-of-query = `querySql` does not tell which rows of the target are the job's
    .explain = Deleting needs to know the job's rows in the target. Pick them with --target-where.
verify-filters-differ = `where` is not the same for all shards
    .explain = The target is read once, so it needs one condition for all shards. Give it with --target-where.
verify-columns-not-paired = the reader's columns are not the writer's, one for one
    .explain = The job's `where` names the source's columns, and cannot be applied to the target's. Give a condition with --target-where.
verify-filter-is-transformed = a transformer may change a column that `where` uses
    .explain = The same condition could pick other rows in the target, which would be deleted. Give a condition with --target-where.
verify-filter-compares-text = `where` compares a text, which the target may do in another way
    .explain = Under another collation the condition could pick other rows, which would be deleted. Give a condition with --target-where.
verify-source-cannot-print = The source cannot print the query's values, so they are compared only as a load reads them: { $error }
    .explain = Numbers and times are also compared as each server prints them, which needs the query to work as a subquery. Give each of its columns a name of its own.

## Text

verify-give-target-filter = Pick the job's rows in the target's own SQL, with --target-where or, in a flow, datax.verify.where. For all rows, write 1 = 1
verify-temporary-file = cannot keep the checksums in a temporary file
verify-set-tmpdir = Point TMPDIR at a folder with room for the keys of both sides
verify-table = verifying { $table }
verify-reading = Reading { $sql }
