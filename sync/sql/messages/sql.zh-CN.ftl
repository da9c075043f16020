## Problems

sql-no-driver = 没有支持 jdbc:{ $scheme }: 的驱动
    .remedy = 请使用以下列前缀之一开头的 URL：{ $known }
sql-not-jdbc = 这不是 JDBC URL
    .remedy = 请使用以下列前缀之一开头的 URL：{ $known }
sql-bad-client-certificate = 无法读取 { $path } 中的客户端证书：{ $error }
    .remedy = 请指定以 -----BEGIN CERTIFICATE----- 开头的 PEM 文件
sql-bad-client-key = 无法读取 { $path } 中的客户端私钥：{ $error }
    .remedy = 请把 URL 中的 `sslkey` 设为没有密码的 PEM 或 DER 文件。不支持 Java 密钥库
sql-client-key-of-other-certificate = { $path } 中的私钥与客户端证书不匹配
    .remedy = 请检查 URL 中的 `sslcert` 和 `sslkey`
sql-url-no-host = URL 中没有主机名
    .remedy = 请写成 jdbc:<kind>://host:port/database?key=value
sql-url-misplaced-settings = URL 在主机和库名的位置写了账号或参数
    .remedy = 请写成 jdbc:<kind>://host:port/database?key=value
sql-url-bad-port = URL 中的端口不是 65535 以内的数字
    .remedy = 请写成 jdbc:<kind>://host:port/database?key=value
sql-url-bad-setting = URL 参数 { $key } 不能是 { $given }
    .remedy = 可选值：{ $choices }
sql-no-user = 没有为这个数据库提供用户名
    .explain = 请在同步作业中设置 `username`，在工作流中设置 `sql.user`，或在 URL 中设置 `user`。
sql-connect-timeout = 连接超时：{ $seconds } 秒内没有响应
    .explain = 服务器没有及时接受连接。请检查地址、防火墙和服务器负载，或调大 URL 中的 connectTimeout。
sql-no-answer = 等待超时：{ $seconds } 秒内没有收到对{ $request }的响应
    .remedy = 如果只是服务器较慢，请调大 URL 中的 socketTimeout
sql-read-only = 这种数据库只能读取，不能写入
    .explain = 它的驱动不支持写表。如果有该数据库专用的 writer，请改用它。
sql-open-transaction = 脚本结束时事务尚未提交，已回滚
    .remedy = 请加上 COMMIT
sql-not-a-query = 该语句不返回结果集
    .explain = reader 需要查询语句，`querySql` 的最后一条语句必须是查询。
sql-driver-crashed = 数据库驱动崩溃了
    .explain = 这是驱动的缺陷，请附上作业日志反馈。
sql-too-many-tables = { $name } 展开后超过 { $limit } 张表
    .explain = 请检查 `table` 中范围的起止数字。
sql-data-outside-quotes = { $value }不在引号内，且不是数字、名称或它们的列表
    .remedy = 请给变量加上单引号。如果它的值本来就是 SQL，请把 {"${name}"} 写成 {"${raw:name}"}
sql-data-in-unclosed-quotes = SQL 中有未闭合的引号或注释，无法转义{ $value }
    .remedy = 如果它的值本来就是 SQL，请把 {"${name}"} 写成 {"${raw:name}"}
sql-data-cannot-be-escaped = { $value }含有在这种引号内无法转义的字符
    .remedy = 如果它的值本来就是 SQL，请把 {"${name}"} 写成 {"${raw:name}"}
sql-data-after-backslash = { $value }紧跟在反斜杠之后，它的第一个字符会被转义
    .remedy = 如果它的值本来就是 SQL，请把 {"${name}"} 写成 {"${raw:name}"}

## Text

sql-data = 某个运行参数、输出或密钥
sql-data-after = `{ $words }` 之后的运行参数、输出或密钥
sql-table = 表 { $table }
sql-our-statement = 本次 { $verb } 语句
sql-our-request = 本次请求
sql-waiting = 正在等待 { $database } 响应{ $request }，已等待 { $seconds } 秒
sql-statement = 第 { $number } 条语句（共 { $count } 条）
sql-running = 正在执行{ $place }：{ $statement }
sql-done = 执行完成，耗时 { $seconds } 秒
sql-done-with-changes = 执行完成，耗时 { $seconds } 秒，影响 { $rows } 行
sql-starting-thread = 无法启动线程
sql-ending-earlier-session = 结束上一次尝试的会话时
sql-recording-session = 无法记录会话
sql-waiting-for-earlier-session = 正在等待上一次尝试在 { $database } 上的会话结束（{ $id }）
