## Problems

evolve-not-allowed = 源表的列已变化，而该作业不能修改这张表
    .remedy = 请在 writer 中设置 "schemaChanges": "evolve"，或执行：{ $sql }
evolve-cannot-alter = 源表的列已变化，而 dagferry 无法在这种数据库中做同样的变更
    .remedy = 请手动完成此变更，然后重新运行作业：{ $sql }
evolve-types-conflict = 列 { $column } 在目标中是 { $was }，在源端已变为 { $is }，没有一种类型能同时容纳两者的值
    .explain = 转换目标中的值可能丢失数据，因此留给您决定。之后该表会被重新复制。
evolve-key-changed = 源表的键已从 ({ $old }) 变为 ({ $new })，不同的行可能互相覆盖
    .remedy = 请为目标设置新的键，然后依次运行 `dagferry checkpoint reset JOB --table NAME`、该作业和 `dagferry verify JOB --delete`
evolve-other-names = 源表的列已变化，而 { $table } 的列名与之不同，无法确定对应关系
    .remedy = 请相应地修改目标表，然后运行 `dagferry checkpoint reset JOB --table NAME`
evolve-transformed-columns-moved = 源表的列被移动或删除，转换器的 `columnIndex` 现在可能指向另一列
    .remedy = 请检查转换器，在 reader 和 writer 的 `column` 中列出各列，然后运行 `dagferry checkpoint set JOB`

## Text

evolve-running = 正在跟随表结构变更：{ $sql }
evolve-copying-again = 表结构变更改变了 { $table } 各行的值，正在重新复制该表
evolve-table-renamed = 源端已把 { $old } 重命名为 { $new }，该表将从原位置继续
evolve-cannot-rename = 目标端的 { $table } 保留原名，重命名后的表将作为新表复制：{ $error }
