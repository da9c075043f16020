## Problems

sqlserver-error = { $text }（错误 { $number }）
    .explain = 这是服务器的原话。
sqlserver-driver-error = 驱动出错：{ $text }
    .explain = 如果是文本无法解码，请用 CAST(… AS nvarchar(max)) 读取该列。
sqlserver-connection-failed = 连接失败：{ $text }
    .explain = 请检查 URL 中的主机和端口、网络，以及服务器是否启用了 TCP/IP。
sqlserver-tls-failed = 无法加密连接：{ $text }
    .remedy = 如果 URL 指定了 serverCertificate，请检查该文件。如果服务器不支持 TLS 1.2，请升级它，或在可信网络中加上 encrypt=none
sqlserver-certificate-untrusted = 服务器的证书不受信任：{ $reason }
    .remedy = 请在 URL 中用 serverCertificate=文件 指定其颁发机构；主机名不同时，再用 hostNameInCertificate=名称 指定。也可以加上 trustServerCertificate=true 跳过检查
sqlserver-login-timeout = 登录超过了 { $seconds } 秒
    .remedy = 请检查主机和端口，或调大 loginTimeout
sqlserver-login-refused = { $detail }
    .remedy = 请检查用户名、密码和 databaseName，并确认服务器允许 SQL Server 身份验证
sqlserver-login-method = 只支持使用用户名和密码的 SQL Server 身份验证
    .remedy = 请从 URL 中去掉 integratedSecurity 和 authentication，并改用这种登录名
sqlserver-permission-denied = { $detail }
    .explain = 该用户缺少这条语句所需的权限。请授予权限，或换一个用户。
sqlserver-table-missing = { $detail }
    .remedy = 请检查表名、架构名和用户的权限
sqlserver-too-old = 服务器版本低于 SQL Server 2012
    .remedy = `dagferry datax-shim --fallback` 可以把这类作业交给 DataX
sqlserver-bad-url = 这不是 SQL Server 数据库的 URL
    .remedy = 请写成 jdbc:sqlserver://host:1433;databaseName=shop
sqlserver-bad-encrypt = encrypt 不是 true、false、strict、none 之一
    .remedy = 请在 URL 中更正它，或去掉它
sqlserver-not-a-query = 这条语句不是查询
    .explain = 读取需要一条查询。`querySql` 的最后一条语句必须是查询。
sqlserver-several-results = 查询返回了不止一个结果集
    .remedy = 请只让最后一条语句返回行
sqlserver-money-too-large = { $column } 中的 money 值太大，在这里无法精确读取
    .remedy = 请用 CAST(… AS decimal(19,4)) 查询它
sqlserver-computed-column = { $column } 是计算列或行版本列，不能写入
    .remedy = 请在 `column` 中列出其他列
sqlserver-no-key = 作业的列中没有可用于查找行的主键
    .remedy = 请把主键加入 `column`，或指定一个键："writeMode": "update (a, b)"
sqlserver-value-unfit = { $sql_type } 无法保存 { $value }
    .explain = 该值超出范围或太长，或者列的代码页缺少其中某个字符。varchar 按字节计长度。请使用更宽的类型或 nvarchar，或更正该值。
sqlserver-lock-failed = sp_getapplock 失败，状态为 { $status }
    .explain = 同一张表的各次加载靠这些锁互相等待。服务器日志中可能有更多信息。

## Text

sqlserver-widen-column = 请加宽该列：{ $sql }
