## Problems

syncjob-handler-unsupported = 不支持 handler
    .remedy = 请将其改为工作流中的单独作业
syncjob-several-contents = 一个作业只有一个 reader 和一个 writer，DataX 会直接跳过这一项且不给出警告
    .remedy = 请将其移到单独的作业文件中
syncjob-no-log = 该作业没有可订阅的变更日志
    .remedy = reader 需要配置 "incremental": {"{"}"log": "binlog"{"}"}，PostgreSQL 则为 "wal"
syncjob-not-incremental = 该作业的 reader 没有配置 `incremental`
    .explain = 只有增量作业才有检查点，其他作业每次运行都同步全部数据。
syncjob-verify-pre-sql = 校验会执行 reader 的 `preSql`，这可能改动源端
    .remedy = 请复制一份去掉 `preSql` 的作业来校验
syncjob-not-verifiable = 无法回读该作业的目标端，因此不能校验
    .explain = 目标端须是一张 SQL 表、Hive 表，或 ORC、Parquet 文件所在的目录。增量作业要求两端都是 SQL 表；目录不支持 --target-where。
syncjob-mixed-escapes = 其中某个值在所涉及的数据库中需要不同的转义
    .remedy = 请为每种数据库各用一个作业
syncjob-table-mark-in-data = 某个值含有代表表名的 `@table`
    .remedy = 如果确有此意，请把 {"${name}"} 写成 {"${raw:name}"}
syncjob-data-in-script = 运行参数、输出或密钥既不是数字，也没有明确位于双引号之内
    .remedy = 请为它加上引号；如果它本就是代码，请把 {"${name}"} 写成 {"${raw:name}"}
syncjob-gates-need-whole-load = 增量作业逐页提交，无法在改动目标端之前检查 `expect`
    .remedy = 请去掉 `expect`，改在后续的 `sql` 作业中用 `sql.expect` 检查目标端
