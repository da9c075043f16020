## Problems

incremental-not-a-database = 需要读取 SQL 数据库的 reader
    .explain = 只有数据库中的行才能按游标或日志增量同步。请去掉 `incremental`，或改用 mysqlreader 等 reader。
incremental-unsupported-target = 增量作业无法在这种目标端保存位点
    .remedy = 请写入支持 upsert 的 SQL 数据库，或使用 txtfilewriter、hdfswriter
incremental-must-append = 增量作业必须保留之前写出的文件，只能追加
    .remedy = 请改为 "append"
incremental-ignores-changes = 会丢弃对已有行的所有修改
    .remedy = 请改为 "update"
incremental-has-script = 不能用于逐页提交的作业
    .remedy = 请把它改为工作流中单独的 `sql` 作业
incremental-cannot-delete = 无法从这种目标端删除行
    .remedy = 请改为写入表
incremental-no-target-key = writer 的列中既没有主键，也没有由 NOT NULL 列组成的唯一键，再次读到的行会重复写入
    .remedy = 请为该表建立这样的键，并在 `column` 中列出其各列
incremental-no-database = writer 没有指定数据库，无处存放 { $table }
    .remedy = 请在它的 `jdbcUrl` 中指定数据库
incremental-target-is-gone = 表 { $table } 已不存在，新建的表会缺少以前同步过的行
    .remedy = 要重新同步这些行，请运行 `dagferry checkpoint reset JOB`；只针对一个分片时加上 `--table`
incremental-target-is-empty = 表 { $table } 已被清空，缺少此前已复制的行
    .remedy = 如需重新复制，请先对写入该表的每个作业运行 `dagferry checkpoint reset JOB`，再运行这些作业。如果本就由其他程序取走这些行，请设置 `incremental.allowEmptiedTarget`
incremental-already-running = 此作业的另一次运行尚未结束
    .remedy = 请等它结束，它同步的是同样的行
incremental-concurrent-commit = 此作业的另一次运行已经移动了位点，因此放弃这一页
    .remedy = 没有数据丢失，下次运行会从那里继续
incremental-several-checkpoint-files = 同一个 `fileName` 有多个检查点文件
    .remedy = 有两次首次运行同时开始了。请清空该目录，再运行一次
incremental-checkpoint-too-new = 检查点的版本是 { $version }，而当前的 dagferry 最高只支持 { $supported }
    .remedy = 请升级 dagferry
incremental-checkpoint-damaged = 检查点已损坏：{ $error }
    .remedy = 请恢复它，或删除它以重新同步所有行
incremental-job-changed = 保存位点之后，作业或表发生了变化：{ $changes }
    .remedy = 已同步的行不会随之改变。要重新同步所有行，请运行 `dagferry checkpoint reset JOB`；要从当前位点继续，请运行 `dagferry checkpoint set JOB`
incremental-no-saved-position = { $table } 没有已保存的位点
    .explain = 该表还没有同步过，或者名称不对。`dagferry checkpoint show` 可以列出作业的表。
incremental-nothing-to-set = 没有可设置的位点
    .remedy = `dagferry checkpoint show` 可以列出作业的表
incremental-not-one-column = { $columns } 中的每一项必须恰好是一列
    .remedy = 多个列请写成列表：["a", "b"]
incremental-key-not-comparable = 它的键转成文本后不再等于原值（例如浮点数），无法据此分页
    .remedy = 请用 `incremental.key` 指定其他列
incremental-clean-up-failed = 清理失败：{ $error }
    .explain = 暂存文件未能删除。它们对读取方不可见，其中也没有已提交的行。
incremental-columns-changed-meanwhile = 复制过程中表的列发生了变化
    .explain = 这一页会被丢弃，并按新的列重新读取。
incremental-table-stopped = 有一张表已停止：{ $error }
    .explain = 该表停留在自己的位置，其他表继续。原因排除后，它会从该位置追上，不会跳过任何变更。

## Text

incremental-reading = 正在读取 { $sql }
incremental-locking = 锁定作业时
incremental-create-checkpoints = 请让有权限的用户执行一次：{ $sql }
incremental-key-changed = `{ $key }` 原为 { $old }，现为 { $new }
incremental-absent = 未设置
incremental-tables-stopped = { $count } 张表已停止（{ $tables }），其中第一张
