## Problems

changes-no-source = dagferry 不支持订阅 { $database } 的变更日志
    .remedy = 请改用 `cursor` 增量同步，并用 `dagferry verify --delete` 同步删除
changes-not-a-column = 日志中没有列 { $column }
    .remedy = reader 的 `column` 中只能写列名、`*` 和 @shard
changes-no-key = 该表没有主键，无法跟踪各行的变更
    .remedy = 请添加主键，或添加由 NOT NULL 列组成的唯一键
changes-position-of-cursor = 已保存的是游标的位点，而作业现在订阅的是日志
    .remedy = 请指定继续同步的位点，或重置检查点
changes-has-query = `querySql` 不能用于日志
    .remedy = 请写出表名，并使用 `column` 和 `where`
changes-target-is-files = 无法从文件中删除行
    .remedy = 请在 `incremental` 中加上 "as": "changes"，或改为写入表
changes-rows-not-told-apart = 该表已被清空或替换，但无法在目标中找出它的行，因为还有其他分片写入同一目标，或者键经过了转换
    .remedy = 请从目标中删除它的行，然后运行 `dagferry checkpoint reset JOB --table NAME`。在 reader 的 `column` 中加上 @shard 即可区分各分片
changes-transformer-unsteady = 转换器对同一行一次放行、一次丢弃
    .remedy = 跟随日志时，每一行会多次经过转换器。请让转换结果只取决于该行本身
changes-replaced = 表 { $table } 已被替换，或其变更在日志中没有逐行记录，因此将重新复制
    .explain = RENAME、DROP PARTITION、在线改表工具等会导致这种情况。会先删除源端已不存在的行。变更列表会得到一行 `truncate`，随后所有行以 `read` 写入。

## Text

changes-at = 位点 { $position }
changes-copy-again-or-skip = 如需重新全量同步，请依次运行 `dagferry checkpoint reset JOB`、该作业和 `dagferry verify JOB --delete`。如果已手动在目标端做了同样的修改，可跳过它继续同步：`dagferry checkpoint set JOB { $position } --table { $table }`
changes-copying = 正在全量同步 { $source } 的表 { $table }，之后从位点 { $position } 开始订阅变更
changes-following = 已追平日志，开始持续订阅
