## Problems

doris-bad-url = this is not the URL of a front end's query port
    .remedy = Write `jdbc:mysql://host:9030/database` or `jdbc:{ $scheme }://host:9030/database`
doris-no-load-url = there is no `loadUrl`, to which rows are sent
    .remedy = List the front ends' HTTP ports in `loadUrl`. In a data source, add `?loadUrl=host:8030` to the URL
doris-bad-load-url = `loadUrl` holds something that is not an HTTP address
    .remedy = Write `host:8030`, or `https://host:8050`
doris-no-database = the table's database is not known
    .remedy = Name it in `selectedDatabase`, or in the URL
doris-two-databases = DataX would run this job's SQL in `{ $in_url }`, but load its rows into `{ $database }`
    .remedy = Name the same database in both places. In SQL, write the other one before its tables
doris-no-column = the table has no column `{ $name }`
    .remedy = Use one of these: { $known }
doris-needs-expression = only an expression can fill the column `{ $name }`
    .remedy = Give it in `loadProps`, as in `"columns": "id, user, users=to_bitmap(user)"`
doris-write-mode = this `writeMode` is not possible here: the table's model decides what becomes of a row whose key is taken
    .remedy = Remove `writeMode`. For a partial update, use `loadProps`
doris-property-needs-batch = this property acts on the target itself, so the load cannot go through a staging table
    .remedy = Set `"commit": "batch"`. A failure can then leave part of the rows
doris-bad-property = this cannot be sent as a header: it has a line break, or a run's value that is not a plain word
    .explain = Each entry of `loadProps`, and the list of columns, becomes an HTTP header. Some of them hold SQL.
doris-bad-label = a label's prefix has at most 90 ASCII letters, digits, `_` and `-`
    .explain = The server takes no other labels.
doris-filter-ratio = this has no effect, since rows that the server filters count as dirty rows
    .remedy = Set `errorLimit` in `job.setting`
doris-text-too-long = the text has { $bytes } bytes, and the column holds { $limit }
    .remedy = Widen the column. Its length counts bytes, and a Chinese character has three
doris-not-json = the column holds JSON, and this is not JSON: { $reason }
    .explain = The server would store NULL or a string in its place.
doris-row-too-large = the row has more than { $mebibytes } MiB
    .explain = A row must fit into one Stream Load.
doris-row-filtered = the server filtered the row: { $reason }
    .explain = Often the table has no partition for it.
doris-load-failed = the load failed, and stored nothing: { $reason }
    .explain = The words after the colon are the server's. The user needs the privilege to load the table.
doris-rows-missing = the server reports success for { $stored } of { $sent } rows
    .remedy = Check `loadProps`, and any proxy in front of the cluster
doris-unknown-reply = this reply does not say that the rows are stored: { $reply }
    .remedy = Check that `loadUrl` is a front end's HTTP port. The label's state tells what became of the rows
doris-redirect-without-tls = the front end sends the load on to a back end without TLS, which would show the password
    .remedy = Turn on HTTPS for the back ends, or use an `http://` address in a network that you trust
doris-target-changed = something else added rows to the table during the load, and replacing it would discard them
    .remedy = Run the job again when nothing else writes, or set `"commit": "batch"` to remove the old rows first

## Text

doris-load = the Stream Load { $label }
doris-cannot-stage = A load needs the privileges to create, read and drop a staging table. Without them, set `"commit": "batch"`
doris-commit-unknown = Look at the table before you run the job again
