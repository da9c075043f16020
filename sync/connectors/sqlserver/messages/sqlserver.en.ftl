## Problems

sqlserver-error = { $text } (error { $number })
    .explain = These are the words of the server.
sqlserver-driver-error = the driver failed: { $text }
    .explain = If a text could not be decoded, read its column with CAST(… AS nvarchar(max)).
sqlserver-connection-failed = the connection failed: { $text }
    .explain = Check the host and the port in the URL, the network, and that the server has TCP/IP switched on.
sqlserver-tls-failed = cannot encrypt the connection: { $text }
    .remedy = Check the file of serverCertificate, if the URL names one. If the server lacks TLS 1.2, update it, or add encrypt=none on a network that you trust
sqlserver-certificate-untrusted = the server's certificate is not trusted: { $reason }
    .remedy = In the URL, name its authority with serverCertificate=FILE, and its host with hostNameInCertificate=NAME if that differs. Or add trustServerCertificate=true to skip the check
sqlserver-login-timeout = the login took more than { $seconds } seconds
    .remedy = Check the host and the port, or raise loginTimeout
sqlserver-login-refused = { $detail }
    .remedy = Check the user name, the password and databaseName, and that the server allows SQL Server logins
sqlserver-login-method = only SQL Server logins are supported, with a user name and a password
    .remedy = Remove integratedSecurity and authentication from the URL, and use such a login
sqlserver-permission-denied = { $detail }
    .explain = The user lacks a permission that this statement needs. Grant it, or use another user.
sqlserver-table-missing = { $detail }
    .remedy = Check the table's name and schema, and the user's permissions
sqlserver-too-old = the server is older than SQL Server 2012
    .remedy = `dagferry datax-shim --fallback` hands such jobs to DataX
sqlserver-bad-url = this is not the URL of a SQL Server database
    .remedy = Write jdbc:sqlserver://host:1433;databaseName=shop
sqlserver-bad-encrypt = encrypt is none of true, false, strict and none
    .remedy = Correct it in the URL, or leave it out
sqlserver-not-a-query = the statement is not a query
    .explain = A reader needs a query. The last statement of `querySql` must be one.
sqlserver-several-results = the query gives more than one result
    .remedy = Let only its last statement select rows
sqlserver-money-too-large = the money in { $column } is too large to be read exactly here
    .remedy = Select it with CAST(… AS decimal(19,4))
sqlserver-computed-column = { $column } is computed or a row version, and cannot be written
    .remedy = List the other columns in `column`
sqlserver-no-key = there is no primary key among the job's columns, by which to find the rows
    .remedy = Add it to `column`, or name a key: "writeMode": "update (a, b)"
sqlserver-value-unfit = { $sql_type } cannot hold { $value }
    .explain = The value is out of range or too long, or the column's code page lacks one of its characters. A varchar counts bytes. Use a wider type or nvarchar, or correct the value.
sqlserver-lock-failed = sp_getapplock failed with the status { $status }
    .explain = Loads of one table wait for each other by these locks. The server's log may say more.

## Text

sqlserver-widen-column = Widen the column: { $sql }
