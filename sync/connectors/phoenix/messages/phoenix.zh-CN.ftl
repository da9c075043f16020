## Problems

phoenix-bad-address = 这不是无需登录的 Query Server 的地址
    .remedy = 请写成 http://host:8765；在数据源中写成 phoenix:http://host:8765
phoenix-only-protobuf = 只支持 PROTOBUF 序列化
    .remedy = 请使用 `phoenix.queryserver.serialization` 为默认值的 Query Server，并删除此配置项
phoenix-bad-answer = 响应不是 Avatica 的 PROTOBUF 序列化格式
    .remedy = 请检查端口，并确认服务器的 `phoenix.queryserver.serialization` 为默认值
phoenix-connection-forgotten = Query Server 已不认识此连接
    .explain = 服务器已重启、关闭了空闲连接，或负载均衡器切换了服务器。负载均衡器必须让每个客户端固定访问一台服务器。
phoenix-server-error = Phoenix 执行失败：{ $detail }
    .explain = 这是服务器的原始信息，完整的异常在 Query Server 的日志中。
phoenix-bad-sql = Phoenix 拒绝了该语句：{ $detail }
    .remedy = 请检查名称。`schema`、`table` 和 `column` 会加上引号，因此建表时未加引号的名称必须大写
phoenix-bad-value = Phoenix 拒绝了一个值：{ $detail }
    .explain = 该值不符合列的定义，或主键的某一部分缺失。请更正源数据，或加宽该列。
phoenix-unsupported-type = 列 { $name } 的类型是 { $sql_type }，不受支持
    .remedy = 请从 `column` 中去掉该列。如需读取数组，请在 `querySql` 中对其使用 ARRAY_TO_STRING
phoenix-bad-split-point = `splitPoint` { $point } 不是 `splitKey` 的有效值
    .remedy = 数字类型的键请给出数字。二进制类型的键无法切分
phoenix-query-needs-names = 含有日期或时间的查询必须为每一列提供不同的名称
    .remedy = 请为每个表达式和同名的列加上 `AS name`，或用 TO_CHAR 读取时间
phoenix-column-counts-differ = reader 提供 { $given } 列，而 writer 有 { $wanted } 列
    .remedy = 请使两个 `column` 列表的长度一致
