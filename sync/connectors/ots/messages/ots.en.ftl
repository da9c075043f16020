## Problems

ots-bad-url = the endpoint is not an http or https URL
    .remedy = Copy the instance's endpoint from the Tablestore console
ots-no-instance = the URL names no instance
    .remedy = Write it as ots:https://host?instanceName=name
ots-bad-answer = the answer is not a valid, signed answer of Tablestore
    .remedy = Check `endpoint`, and any proxy before it
ots-answer-damaged = the answer does not match its checksum
    .remedy = Check the network, and any proxy
ots-login-refused = Tablestore refused the login: { $detail }
    .remedy = Check `accessId`, `accessKey`, `instanceName`, the account's rights, and this machine's clock
ots-not-found = Tablestore did not find it: { $detail }
    .remedy = Check `table` and `instanceName`. Letter case matters
ots-busy = Tablestore is busy: { $detail }
    .remedy = If it goes on, lower `channel` or `concurrencyWrite`, or raise `maxRetryTime`
ots-server-fault = Tablestore has a fault: { $detail }
    .explain = It may pass. The request may have been carried out.
ots-invalid = Tablestore does not take it: { $detail }
    .explain = A key may have 1 KB, and an attribute 2 MB. A timestamp must lie within the table's maximum version offset.
ots-refused = Tablestore refused the request: { $detail }
    .explain = The server's own words say why.
ots-unsupported = `{ $key }` is not supported
    .remedy = `dagferry datax-shim --fallback` hands such jobs to DataX
ots-star = a table has no fixed columns, so `*` cannot list them
    .remedy = Name each column, or read all cells with "mode": "multiVersion"
ots-range-misfit = `range` does not fit the primary key, which is { $keys }
    .remedy = Give values of these types, in this order. `split` takes values of the first column
ots-range-empty = `begin` and `end` are the same key
    .remedy = `end` is not read, so make it a later key
ots-row-too-wide = the server sent only a part of a row
    .remedy = List fewer columns, or lower `maxVersion`
ots-key-misfit = `primaryKey` does not fit the table's, which is { $keys }
    .remedy = List each of these columns. With `enableAutoIncrement`, leave out the one that the server generates
ots-repeated-column = { $column } is listed twice
    .remedy = List each column once, in `primaryKey` or in `column`
ots-bad-name = { $name } cannot be the name of a column
    .remedy = Use up to 255 letters, digits and underscores, and no digit first
ots-column-counts-differ = the reader's rows have { $given } columns, and the writer needs { $wanted }
    .remedy = Give the key first. Then give the attributes or, with multiVersion, a name, a timestamp and a value
ots-null = the value cannot be NULL
    .explain = Each column of the key needs a value. So do the name and the timestamp of a cell.
ots-lacks-prefix = the column's name { $name } does not begin with { $prefix }
    .remedy = Check `columnNamePrefixFilter`
ots-updates-forbidden = the table does not allow updates
    .remedy = Use PutRow, or allow updates in the table's settings
ots-generated-keys = the server gives each row a new key, so after a failure another run would double rows
    .remedy = To accept the risk, set "commit": "batch"

## Text

ots-in-table = table { $table }
ots-reading-whole = The table is read by one task, because the server does not tell where to split it: { $error }
