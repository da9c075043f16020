## Problems

mysql-unexpected-packet = the server sent something that MySQL's protocol does not allow
    .explain = Check that the port in the URL is that of a MySQL server. If there is a proxy, try without it.
mysql-no-tls = the server does not offer TLS
    .remedy = Turn TLS on in the server, or change `sslMode` in the URL
mysql-tls-failed = TLS could not be set up: { $error }
    .remedy = Check `sslMode` and `serverSslCert` in the URL. The server must support TLS 1.2, which many builds of MySQL 5.6 and 5.7 do not
mysql-bad-authority = cannot load the certificate authorities to trust: { $error }
    .remedy = Name a PEM file with the authority's certificate in the URL: serverSslCert=ca.pem
mysql-login-method-unsupported = the account logs in with { $method }, which is not supported
    .remedy = Use an account with caching_sha2_password or mysql_native_password
mysql-password-not-encrypted = the password cannot be encrypted with the server's RSA key
    .remedy = Use TLS: add sslMode=REQUIRED to the URL
mysql-local-file-refused = the server asked for a file of this machine, which dagferry never sends
    .remedy = To load a file, use a sync job with txtfilereader instead of LOAD DATA LOCAL
mysql-connection-failed = the connection failed: { $error }
    .explain = Check the host and the port in the URL, the network, and that the server is running.
mysql-connection-lost = the connection was lost
    .explain = The server closed the connection. Look in its log for the reason.
mysql-database-missing = { $detail }
    .remedy = Check the database's name in the URL
mysql-permission-denied = { $detail }
    .explain = The user lacks a privilege that this statement needs. Grant it, or use another user.
mysql-server-error = { $text } (error { $number })
    .explain = These are the server's own words. Look the number up in its manual.
mysql-server-warning = { $text } (warning { $number })
    .explain = The server would have changed or skipped the row, so the row is dirty.
mysql-login-refused = { $detail }
    .remedy = Check the user name, the password and the user's grants
mysql-table-missing = { $detail }
    .remedy = Check the table's name, and the database in the URL
mysql-timed-out = { $detail }
    .explain = A limit on the server ran out: innodb_lock_wait_timeout, lock_wait_timeout, max_execution_time or max_statement_time. Raise it in `session`, or end the transaction that holds the lock.
mysql-java-key-store = a Java key store cannot be read
    .remedy = Name the authority's PEM file instead: serverSslCert=ca.pem
mysql-all-and-named-partitions = `readByPartition` reads every partition, and `partitionName` only some
    .remedy = Remove one of them
mysql-zone-unknown = the server did not tell its time zone
    .explain = The zone is needed for TIMESTAMP columns. Cast them to DATETIME in the query.
mysql-result-cut = the server cut the result: { $text } (warning { $number })
    .explain = A limit on the server made a value or the result incomplete. Raise that limit.
mysql-result-may-be-cut = the server may have cut a value at `group_concat_max_len`: it lists only { $listed } of its { $count } warnings, the first being: { $first }
    .remedy = Change the query so that it draws no warnings
mysql-ambiguous-bits = the server's BIT value for { $column } could mean two numbers
    .remedy = Add `+ 0` to that expression
mysql-no-columns = `column` is empty
    .explain = List the columns to write, or use "*".
mysql-row-too-large = the row does not fit in the server's max_allowed_packet of { $limit } bytes
    .explain = Raise max_allowed_packet on the server.
mysql-rows-in-two-zones = these rows need different time zones
    .explain = Some rows lie in the hour that the zone repeats. They are written apart from the others.
mysql-warnings-unlisted = the server did not list all its warnings
    .explain = One of the others could mean a changed value. Raise max_error_count in the writer's `session`.
mysql-not-a-member = { $text } is not spelt as any member of the column is
    .explain = An ENUM or SET would store another text in its place. Add the member to the column, or correct the value.
mysql-not-a-year = { $text } is not a year from 1901 to 2155
    .explain = A YEAR column holds no other value but 0. Use SMALLINT for other years.
mysql-json-integer-too-long = the server would store { $number } as a float, without all its digits
    .explain = A JSON column keeps integers of up to 64 bits. A text column keeps all.
mysql-truncate-without-transactions = TRUNCATE { $table } cannot be undone, and a DELETE in its place could not be either, as the table has no transactions
    .remedy = Write the DELETE yourself if that is fine, or set "commit": "batch" and accept a half-loaded table
mysql-truncate-fires-trigger = TRUNCATE { $table } cannot be undone, and a DELETE in its place would fire the trigger { $trigger }
    .remedy = Write the DELETE yourself if that is fine, or set "commit": "batch" and accept a half-loaded table
mysql-truncate-fires-hidden-trigger = TRUNCATE { $table } cannot be undone, and a DELETE in its place fires a trigger
    .remedy = Write the DELETE yourself if that is fine, or set "commit": "batch" and accept a half-loaded table
mysql-truncate-cascades = TRUNCATE { $table } cannot be undone, and a DELETE in its place would cascade to the table { $child }
    .remedy = Write the DELETE yourself if that is fine, or set "commit": "batch" and accept a half-loaded table
mysql-table-altered = another session altered the table during the load
    .remedy = Run the job again
mysql-lock-not-handed-over = the table's lock could not be handed over for the swap
    .remedy = Run the job again, or set "commit": "transaction"
mysql-lock-failed = GET_LOCK gave NULL
    .explain = The server could not take a named lock, by which loads of one table wait for each other.
mysql-foreign-rows = these rows were encoded for another driver
    .explain = This is a bug; please report it.
mysql-bad-save-point = this is not a column, `=` and a number or a text in single quotes
    .remedy = Write `id=3` to read the rows whose `id` is above 3. For any other condition, use `where`

## Text

mysql-table-busy = Another session is waiting to alter or lock the table. Run the job again
mysql-widen-column = Widen the column, repeating any NOT NULL, DEFAULT and COMMENT that it has: { $sql }
mysql-raise-group-concat = Raise `group_concat_max_len`: put "SET group_concat_max_len = 1073741824" in the reader's `session`
mysql-raise-packet-limit = The value became NULL. Raise the server's `max_allowed_packet`
mysql-raise-query-limit = Raise that limit, such as `max_recursive_iterations`, in the reader's `session`
mysql-export-key-store = The Java key store in the URL is not read. If the account needs a certificate, name PEM files: sslCert=client.pem&sslKey=client.key
mysql-grant-lock-tables = To read ranges side by side, grant LOCK TABLES
mysql-maybe-another-database = If the server is Doris or StarRocks, begin the URL with jdbc:doris: or jdbc:starrocks:
