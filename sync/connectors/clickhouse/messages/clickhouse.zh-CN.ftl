## Problems

clickhouse-error = { $text }
    .explain = 这是服务器的原话。
clickhouse-login-refused = { $detail }
    .remedy = 请检查用户名和密码
clickhouse-permission-denied = { $detail }
    .remedy = 请授予该用户此权限。除非设置 "commit": "batch"，加载需要在目标表所在的库中创建、修改和删除表
clickhouse-table-missing = { $detail }
    .remedy = 请检查表名和库名
clickhouse-not-in-catalog = system.tables 中没有 { $table }
    .remedy = 请指定一张表，而不是函数或查询
clickhouse-other-server = 这不是 ClickHouse 的应答
    .remedy = 请填写其 HTTP 接口的端口，通常是 8123
clickhouse-too-old = 服务器是 ClickHouse { $version }，而持续同步一张表需要 23.3 或更高版本
    .remedy = 请改为加载整张表或一个分区，或升级服务器
clickhouse-unknown-zone = 本机不认识时区 { $name }
    .remedy = 请安装或更新 tzdata 软件包
clickhouse-type-unsupported = 列 { $column } 的类型 { $sql_type } 不受支持
    .remedy = 请从 `column` 中去掉它，或用 toString()、finalizeAggregation() 读取
clickhouse-value-unfit = { $sql_type } 无法保存 { $value }
    .explain = 服务器会存入另一个值。请使用更宽的类型，或更正该值。
clickhouse-too-many-bytes = 文本超过 { $limit } 字节
    .explain = 该列是 FixedString。请加宽它，或改用 String。
clickhouse-not-json = { $value } 不是符合 { $sql_type } 结构的 JSON
    .explain = 数组接受 [1, 2]，Map 接受对象，Tuple 两者都接受。请在源端查询中把该值转换为 JSON。
clickhouse-json-number = JSON 列无法原样保存 { $path } 处的数字 { $value }
    .explain = 该类型只保存 64 位整数和 Float64。声明了类型的路径还必须能容纳该数字。请把它写成 JSON 字符串，或改用 String 列。
clickhouse-json-too-deep = JSON 的嵌套超过 { $limit } 层
    .explain = 请改用 String 列。
clickhouse-row-too-long = 有一行超过 { $limit } MiB
    .remedy = 请去掉其中最长的列，或只读取它的一部分
clickhouse-rows-cut-short = 应答在一行的中间结束
    .explain = 服务器或代理关闭了连接。请查看服务器日志，然后重新运行作业。
clickhouse-insert-ended-early = 服务器在收到所有行之前结束了插入
    .explain = 服务器或代理关闭了连接。请查看服务器日志，然后重新运行作业。
clickhouse-cannot-upsert = 只有 ReplacingMergeTree 能覆盖行，且只能按完整的排序键覆盖，排序键的各列都必须在 `column` 中
    .remedy = 请使用 ENGINE = ReplacingMergeTree ORDER BY (键)，并把 "writeMode" 设为 "update" 或 "replace"；或者只插入，并在 `preSql` 中删除旧行
clickhouse-partition-outside-key = { $column } 在分区键中但不在排序键中，{ $column } 改变的行会出现两次
    .remedy = 请把它加入 ORDER BY，或按键中的列分区
clickhouse-update-resets-column = ClickHouse 总是替换整行，更新会重置 { $column }
    .remedy = 请把它加入 `column`；如果确实想重置，请设置 "writeMode": "replace"
clickhouse-target-written = 加载期间其他程序写入了新行，替换这张表或它的分区会丢弃这些行
    .remedy = 请在没有其他写入时运行作业，或设置 "commit": "batch" 以便在加载前执行 `preSql`
clickhouse-outside-partitions = 有些行属于这张复制表的分区 { $id }，而 `preSql` 没有删除该分区
    .remedy = 请让读取端的 `where` 与删除的分区一致，或设置 "commit": "batch"
clickhouse-target-altered = 表结构在加载期间被修改
    .remedy = 请重新运行作业
clickhouse-lock-lost = 作业已有 { $seconds } 秒未能续期它的锁，其他作业可能写过这张表
    .remedy = 请重新运行作业

## Text

clickhouse-staging = 创建暂存表
clickhouse-commit-unknown = 提交已经开始。表中可能有本次加载的全部行、部分行，也可能没有；请先查看再重新运行作业
clickhouse-widen-column = 请加宽该列：{ $sql }
