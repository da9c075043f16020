## Problems

sql-no-driver = there is no driver for jdbc:{ $scheme }: URLs
    .remedy = Use one that begins with one of these: { $known }
sql-not-jdbc = this is not a JDBC URL
    .remedy = Use one that begins with one of these: { $known }
sql-bad-client-certificate = cannot read the client certificate in { $path }: { $error }
    .remedy = Name a PEM file, which starts with -----BEGIN CERTIFICATE-----
sql-bad-client-key = cannot read the client's key in { $path }: { $error }
    .remedy = Set `sslkey` in the URL to a PEM or DER file that has no password. Java key stores are not supported
sql-client-key-of-other-certificate = the key in { $path } does not belong to the client certificate
    .remedy = Check `sslcert` and `sslkey` in the URL
sql-url-no-host = the URL names no host
    .remedy = Write it as jdbc:<kind>://host:port/database?key=value
sql-url-misplaced-settings = the URL has a login or settings where its host and database belong
    .remedy = Write it as jdbc:<kind>://host:port/database?key=value
sql-url-bad-port = the URL's port is not a number up to 65535
    .remedy = Write it as jdbc:<kind>://host:port/database?key=value
sql-url-bad-setting = the URL's { $key } cannot be { $given }
    .remedy = Use one of { $choices }
sql-no-user = no user name is given for this database
    .explain = Set `username` in a sync job, `sql.user` in a flow, or `user` in the URL.
sql-connect-timeout = no answer in { $seconds }s
    .explain = The server did not accept the connection in time. Check the address, the firewall and the server's load, or raise the URL's connectTimeout.
sql-no-answer = no answer to { $request } in { $seconds }s
    .remedy = If the server was only slow, raise the URL's socketTimeout
sql-read-only = this kind of database can be read, but not written
    .explain = Its driver has no table writer. Use the writer made for that database, if there is one.
sql-open-transaction = the script ended inside a transaction, which was rolled back
    .remedy = Add COMMIT
sql-not-a-query = the statement gives no rows
    .explain = A reader needs a query. The last statement of `querySql` must be one.
sql-driver-crashed = the database driver crashed
    .explain = This is a bug in the driver. Please report it with the job's log.
sql-too-many-tables = { $name } stands for more than { $limit } tables
    .explain = Check the two numbers of the range in `table`.
sql-data-outside-quotes = { $value } stands outside quotes, and is not a number, a name or a list of those
    .remedy = Put the variable in single quotes. If its value is meant to be SQL, write {"${raw:name}"} for {"${name}"}
sql-data-in-unclosed-quotes = { $value } cannot be escaped, because a quote or comment in the SQL is not closed
    .remedy = If its value is meant to be SQL, write {"${raw:name}"} for {"${name}"}
sql-data-cannot-be-escaped = { $value } holds a character that cannot be escaped in that kind of quotes
    .remedy = If its value is meant to be SQL, write {"${raw:name}"} for {"${name}"}
sql-data-after-backslash = { $value } follows a backslash, which would escape its first character
    .remedy = If its value is meant to be SQL, write {"${raw:name}"} for {"${name}"}

## Text

sql-data = a run parameter, output or secret
sql-data-after = a run parameter, output or secret after `{ $words }`
sql-table = table { $table }
sql-our-statement = our { $verb } statement
sql-our-request = our request
sql-waiting = Waiting for { $database } to answer { $request }, for { $seconds } s now
sql-statement = statement { $number } of { $count }
sql-running = Running { $place }: { $statement }
sql-done = Done in { $seconds } s
sql-done-with-changes = Done in { $seconds } s, { $rows ->
        [one] 1 row
       *[other] { $rows } rows
    } changed
sql-starting-thread = cannot start a thread
sql-ending-earlier-session = ending a session of the earlier attempt
sql-recording-session = cannot record the session
sql-waiting-for-earlier-session = Waiting for the earlier attempt's session on { $database } to end ({ $id })
