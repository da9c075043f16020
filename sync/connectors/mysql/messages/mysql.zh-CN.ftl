## Problems

mysql-unexpected-packet = 服务器发来的内容不符合 MySQL 协议
    .explain = 请确认 URL 中的端口属于 MySQL 服务器。如果经过代理，请尝试直连。
mysql-no-tls = 服务器不支持 TLS
    .remedy = 请在服务器上启用 TLS，或修改 URL 中的 `sslMode`
mysql-tls-failed = 无法建立 TLS 连接：{ $error }
    .remedy = 请检查 URL 中的 `sslMode` 和 `serverSslCert`。服务器必须支持 TLS 1.2，而 MySQL 5.6 和 5.7 的许多版本不支持
mysql-bad-authority = 无法加载受信任的 CA 证书：{ $error }
    .remedy = 请在 URL 中指定包含 CA 证书的 PEM 文件：serverSslCert=ca.pem
mysql-login-method-unsupported = 该账号使用 { $method } 认证，暂不支持
    .remedy = 请改用 caching_sha2_password 或 mysql_native_password 认证的账号
mysql-password-not-encrypted = 无法用服务器的 RSA 公钥加密密码
    .remedy = 请使用 TLS：在 URL 中加上 sslMode=REQUIRED
mysql-local-file-refused = 服务器请求读取本机文件，dagferry 不会发送
    .remedy = 要导入文件，请使用 txtfilereader 同步作业，不要用 LOAD DATA LOCAL
mysql-connection-failed = 数据库连接失败：{ $error }
    .explain = 请检查 URL 中的主机和端口、网络，以及服务器是否在运行。
mysql-connection-lost = 数据库连接已断开
    .explain = 服务器关闭了连接，请在它的日志中查找原因。
mysql-database-missing = 数据库不存在：{ $detail }
    .remedy = 请检查 URL 中的库名
mysql-permission-denied = 权限不足：{ $detail }
    .explain = 该用户缺少执行此语句所需的权限。请授权，或改用其他用户。
mysql-server-error = 数据库报错：{ $text }（错误码 { $number }）
    .explain = 这是服务器返回的原文，可按错误码查阅其手册。
mysql-server-warning = 数据库警告：{ $text }（警告码 { $number }）
    .explain = 服务器会改动或跳过该行，因此该行记为脏数据。
mysql-login-refused = 登录被拒绝，用户名、密码有误或没有权限：{ $detail }
    .remedy = 请检查用户名、密码和该用户的授权
mysql-table-missing = 表不存在：{ $detail }
    .remedy = 请检查表名和 URL 中的库名
mysql-timed-out = 等待锁或执行语句超时：{ $detail }
    .explain = 超过了服务器的时限：innodb_lock_wait_timeout、lock_wait_timeout、max_execution_time 或 max_statement_time。请在 `session` 中调大，或结束持锁的事务。
mysql-java-key-store = 无法读取 Java 密钥库
    .remedy = 请改为指定 CA 的 PEM 文件：serverSslCert=ca.pem
mysql-all-and-named-partitions = `readByPartition` 读取全部分区，而 `partitionName` 只读取部分分区
    .remedy = 请去掉其中之一
mysql-zone-unknown = 服务器没有返回它的时区
    .explain = 读写 TIMESTAMP 列需要时区。可在查询中把它们转换为 DATETIME。
mysql-result-cut = 服务器截断了查询结果：{ $text }（警告码 { $number }）
    .explain = 服务器的某项限制使值或结果不完整，请调大该限制。
mysql-result-may-be-cut = 服务器可能按 `group_concat_max_len` 截断了某个值：{ $count } 条警告只列出了 { $listed } 条，第一条是：{ $first }
    .remedy = 请修改查询，使它不产生警告
mysql-ambiguous-bits = 服务器为 { $column } 返回的 BIT 值可能表示两个不同的数
    .remedy = 请在该表达式后加上 `+ 0`
mysql-no-columns = `column` 为空
    .explain = 请列出要写入的列，或使用 "*"。
mysql-row-too-large = 该行超过了服务器的 max_allowed_packet（{ $limit } 字节）
    .explain = 请调大服务器的 max_allowed_packet。
mysql-rows-in-two-zones = 这些行需要用不同的时区写入
    .explain = 部分行处于夏令时结束时重复的那一小时，会与其他行分开写入。
mysql-warnings-unlisted = 服务器没有列出全部警告
    .explain = 未列出的警告可能表示值被改动。请在 writer 的 `session` 中调大 max_error_count。
mysql-not-a-member = { $text } 与该列的任何成员都不完全一致
    .explain = ENUM 或 SET 列会把它存成别的文本。请给该列添加这个成员，或修正该值。
mysql-not-a-year = { $text } 不是 1901 到 2155 之间的年份
    .explain = 除 0 以外，YEAR 列不能保存其他值。其他年份请用 SMALLINT。
mysql-json-integer-too-long = 服务器会把 { $number } 存为浮点数，丢失部分数位
    .explain = JSON 列只能精确保存 64 位以内的整数。文本列可以完整保存。
mysql-truncate-without-transactions = TRUNCATE { $table } 无法回滚；该表不支持事务，改用 DELETE 也无法回滚
    .remedy = 如果可以接受，请直接写 DELETE；或设置 "commit": "batch"，并接受表可能只写入一部分
mysql-truncate-fires-trigger = TRUNCATE { $table } 无法回滚，而改用 DELETE 会触发触发器 { $trigger }
    .remedy = 如果可以接受，请直接写 DELETE；或设置 "commit": "batch"，并接受表可能只写入一部分
mysql-truncate-fires-hidden-trigger = TRUNCATE { $table } 无法回滚，而改用 DELETE 会触发某个触发器
    .remedy = 如果可以接受，请直接写 DELETE；或设置 "commit": "batch"，并接受表可能只写入一部分
mysql-truncate-cascades = TRUNCATE { $table } 无法回滚，而改用 DELETE 会级联到表 { $child }
    .remedy = 如果可以接受，请直接写 DELETE；或设置 "commit": "batch"，并接受表可能只写入一部分
mysql-table-altered = 写入期间其他会话修改了表结构
    .remedy = 请重新运行作业
mysql-lock-not-handed-over = 替换表时未能移交表锁
    .remedy = 请重新运行作业，或设置 "commit": "transaction"
mysql-lock-failed = GET_LOCK 返回了 NULL
    .explain = 服务器无法获取命名锁，写同一张表的作业靠它排队。
mysql-foreign-rows = 这些行是为其他驱动编码的
    .explain = 这是程序缺陷，请反馈。
mysql-bad-save-point = 这不是“列名、`=`、数字或单引号文本”的形式
    .remedy = 写 `id=3` 可读取 `id` 大于 3 的行。其他条件请使用 `where`

## Text

mysql-table-busy = 其他会话正在等待修改或锁定该表。请重新运行作业
mysql-widen-column = 请加宽该列，并重新写上它原有的 NOT NULL、DEFAULT 和 COMMENT：{ $sql }
mysql-raise-group-concat = 请调大 `group_concat_max_len`：在 reader 的 `session` 中加入 "SET group_concat_max_len = 1073741824"
mysql-raise-packet-limit = 该值变成了 NULL。请调大服务器的 `max_allowed_packet`
mysql-raise-query-limit = 请在 reader 的 `session` 中调大该限制，例如 `max_recursive_iterations`
mysql-export-key-store = URL 中的 Java 密钥库不会被读取。如果账号需要证书，请指定 PEM 文件：sslCert=client.pem&sslKey=client.key
mysql-grant-lock-tables = 如需并行读取各区间，请授予 LOCK TABLES 权限
mysql-maybe-another-database = 如果服务器是 Doris 或 StarRocks，请让 URL 以 jdbc:doris: 或 jdbc:starrocks: 开头
