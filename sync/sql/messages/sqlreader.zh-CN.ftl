## Problems

sqlreader-tables-and-queries = 有的条目用 `table`，有的用 `querySql`
    .remedy = 请在所有条目中使用同一种
sqlreader-ignored-beside-query = 与 `querySql` 同时使用时不生效
    .remedy = 请删除它，或改用 `table`
sqlreader-pattern-beside-table = `tablePattern` 不能与 `table` 同用，且最多搭配一条 `querySql`
    .explain = 表由该模式匹配得到，同一条目不能再列出表名。
sqlreader-clause-needs-table = { $clause } 只能加在 `table` 中的表名之后
    .remedy = 请把它直接写进 `querySql`，或逐个列出表名
sqlreader-table-or-query = 需要 `table` 或 `querySql`
    .remedy = 请只填写其中一个
sqlreader-no-url = `jdbcUrl` 为空
    .explain = `connection` 的每个条目至少需要一个 URL。
sqlreader-health-check-failed = 健康检查 `{ $check }` 没有返回值为 0 的单行结果
    .remedy = reader 的 `preSql` 只用于在多个 URL 中做选择
sqlreader-no-replica-status = 这种数据库无法报告从库延迟
    .remedy = 请删除 `checkSlave`
sqlreader-replication-stopped = 主从复制已停止
    .explain = 作业设置了 `checkSlave`，而该从库已不再同步主库。请恢复复制，或添加其他 URL。
sqlreader-replica-behind = 从库延迟 { $seconds } 秒，昨天的数据还不完整
    .explain = 作业设置了 `checkSlave`。请等从库追上后重跑，或添加其他 URL。
sqlreader-snapshot-lost = 持有作业快照的连接已断开
    .remedy = 请重新运行作业
sqlreader-bad-split-key = `splitPk` { $key } 不是单个整数列或文本列
    .remedy = 请指定这样的列（最好有索引），或去掉 `splitPk`
sqlreader-columns-differ = 它的列（{ $names }）与第一张表的列（{ $first }）既可能按名称对应，也可能按位置对应
    .remedy = 请为每张表写一条 `querySql`，并按相同顺序列出各列
sqlreader-zone-unknown = 数据库没有返回时区，作业将使用另一端数据库的时区，没有则使用 GMT+8：{ $error }
    .explain = 只有不带时区的时间与时刻互相转换时才有影响。可用 `common.column.timeZone` 指定时区。
sqlreader-zones-differ = 源端各会话的时区不同（{ $one } 和 { $other }），作业使用前者
    .remedy = 可用 `common.column.timeZone` 指定时区

## Text

sqlreader-next-url = 改用下一个 jdbcUrl，原因：{ $error }
sqlreader-reading = 正在读取 { $sql }
sqlreader-range = 表 { $table }，{ $range }
sqlreader-splitting-by-storage = 按行的存储位置切分 { $table }
sqlreader-splitting-by-key = 按主键 { $column } 切分 { $table }
sqlreader-reading-whole = 各区间无法共用快照，改为整表读取
sqlreader-no-shared-snapshot = 无法共用快照：{ $error }
sqlreader-one-connection = 所有区间改在同一个连接上读取，以保证数据一致
sqlreader-joining-snapshot = 加入作业的快照时
