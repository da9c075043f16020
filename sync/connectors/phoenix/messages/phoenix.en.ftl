## Problems

phoenix-bad-address = this is not the address of a Query Server that needs no login
    .remedy = Write http://host:8765, or in a data source, phoenix:http://host:8765
phoenix-only-protobuf = only the PROTOBUF serialization is supported
    .remedy = Use a Query Server with the default `phoenix.queryserver.serialization`, and remove this key
phoenix-bad-answer = the answer is not in Avatica's PROTOBUF serialization
    .remedy = Check the port, and that the server has the default `phoenix.queryserver.serialization`
phoenix-connection-forgotten = the Query Server no longer knows this connection
    .explain = The server was restarted, or closed an idle connection, or a load balancer changed servers. A balancer must keep each client with one server.
phoenix-server-error = Phoenix failed: { $detail }
    .explain = These are the server's own words. The Query Server's log has the whole exception.
phoenix-bad-sql = Phoenix refused the statement: { $detail }
    .remedy = Check the names. `schema`, `table` and `column` are quoted, so a name that was created without quotes must be in capitals
phoenix-bad-value = Phoenix refused a value: { $detail }
    .explain = The value does not fit its column, or a part of the primary key is missing. Correct the source, or widen the column.
phoenix-unsupported-type = the column { $name } has the type { $sql_type }, which is not supported
    .remedy = Leave it out of `column`. To read an array, select ARRAY_TO_STRING of it in `querySql`
phoenix-bad-split-point = the `splitPoint` { $point } is not a value of `splitKey`
    .remedy = Give numbers for a key that is a number. A binary key cannot be split
phoenix-query-needs-names = a query with a date or a time must have a name of its own for each column
    .remedy = Add `AS name` to each expression, and to columns of the same name. Or select the time with TO_CHAR
phoenix-column-counts-differ = the reader gives { $given } columns, but the writer has { $wanted }
    .remedy = Make the two `column` lists the same length
