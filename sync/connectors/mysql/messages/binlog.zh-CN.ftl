-copy-again = 如需重新全量同步，请依次运行 `dagferry checkpoint reset JOB`、该作业和 `dagferry verify JOB --delete`
-skip-column = 请从 `column` 中去掉该列，或改用 `cursor` 增量同步

## Problems: the server

binlog-wrong-setting = 服务器的 { $name } 为 { $value }
    .remedy = 只有设置 { $name } = '{ $wanted }' 才能订阅其 binlog
binlog-replica-not-logging = 该服务器是从库，且不把复制来的变更写入 binlog
    .remedy = 请改为订阅主库，或在从库上开启 log_slave_updates
binlog-database-not-logged = 服务器不把该表所在的库写入 binlog
    .remedy = 请检查服务器的 binlog_do_db 和 binlog_ignore_db
binlog-end-unknown = 服务器没有返回 binlog 的最新位点
    .explain = 服务器返回的 binlog 状态中没有文件名和偏移量。请确认已开启 log_bin，且 URL 直连数据库而不是代理。
binlog-xa-stays-prepared = XA 事务 { $name } 一直处于 prepared 状态，首次全量会漏掉它的数据
    .remedy = 请提交或回滚该事务，可用 XA RECOVER 查看
binlog-stream-stopped = 服务器已停止发送 binlog
    .explain = 连接已关闭，或十分钟内没有任何数据。下次运行会从已保存的位点继续。
binlog-reset-while-read = binlog 在读取过程中被重置
    .explain = 服务器的 binlog 已从头开始，例如执行了 RESET MASTER。下次运行会检查每个已保存的位点，并给出处理办法。

## Problems: the table

binlog-remote-engine = 该表的存储引擎 { $engine } 把数据存放在别处，binlog 中没有这些数据的变更
    .remedy = 请改为订阅实际存放数据的表
binlog-versioned-by-transaction = 该表按事务 ID 做系统版本管理，服务器会以语句格式记录它的变更
    .remedy = 请改用 `cursor` 增量同步，并用 `dagferry verify --delete` 同步删除
binlog-cascade = binlog 不记录此外键级联修改的行：{ $constraint }
    .remedy = 请在 `incremental` 中设置 "allowCascades": true，并用 `dagferry verify JOB --delete` 补齐这些变更
binlog-unknown-column = binlog 中没有列 { $column }
    .remedy = reader 的 `column` 中只能写该表自身的列、`*` 和 @shard
binlog-columns-changed-meanwhile = 读取表结构的过程中，该表的列发生了变化
    .explain = 作业启动时恰好有人修改了表结构。请重新运行作业。
binlog-compressed-column = 列 { $column } 带有 COMPRESSED 属性，无法从 binlog 读取该表的行
    .remedy = 请去掉该列的 COMPRESSED 属性，或改用 `cursor` 增量同步
binlog-old-time-format = 列 { $column } 的小数秒使用旧的存储格式，无法从 binlog 读取该表的行
    .remedy = 请用 ALTER TABLE … FORCE 重建该表，或改用 `cursor` 增量同步
binlog-ambiguous-label = 无法从 binlog 读取列 { $column }：它的某个枚举值含有 `?`，而服务器也会把 emoji 显示为 `?`
    .remedy = { -skip-column }
binlog-unsupported-type = 无法从 binlog 读取列 { $column }：不支持 { $kind } 类型
    .remedy = { -skip-column }
binlog-unsupported-charset = 无法从 binlog 读取列 { $column }：不支持 { $charset } 字符集
    .remedy = { -skip-column }

## Problems: the position

binlog-bad-position = “{ $text }”不是该服务器 binlog 中的位点
    .remedy = 请写明文件名和偏移量，例如 binlog.000007:1234
binlog-checkpoint-damaged = 检查点已损坏：{ $error }
    .remedy = 请恢复该检查点，或删除它以重新全量同步
binlog-other-server = 已保存的位点属于服务器 { $saved } 的 binlog，而当前服务器是 { $current }
    .remedy = { -copy-again }
binlog-server-behind = 这台服务器接替了原来的服务器，但缺少目标端已有的事务：位点是 { $gtids }，而它只有 { $has }
    .remedy = 如果它仍在追赶，请等待；否则这些事务已在主从切换中丢失。{ -copy-again }
binlog-other-order = 这台服务器接替了原来的服务器，但 { $gtids } 前后的事务提交顺序不同
    .remedy = 请开启 replica_preserve_commit_order。{ -copy-again }
binlog-gtids-purged = 这台服务器接替了原来的服务器，但它的日志没有保留到 { $gtids }
    .remedy = 请让从库记录复制来的变更，并让它的日志保留得和主库一样久。{ -copy-again }
binlog-server-replaced = 读取日志期间，该地址换成了另一台服务器
    .explain = 主从切换时会出现这种情况。下一次尝试会按 GTID 在新服务器上找到各个位点。
binlog-position-purged = binlog 中已没有保存的位点 { $position }：日志已被清理或重置
    .remedy = binlog 的保留时间应长于作业可能暂停的时间。{ -copy-again }
binlog-reset = binlog 已被重置，已保存的位点 { $position } 属于重置前的同名文件
    .remedy = { -copy-again }

## Problems: what is in the log

binlog-statement-logged = binlog 中记录的是语句而不是变更的行，可能来自 binlog_format 不是 ROW 的会话：{ $statement }
    .explain = 从 binlog 无法得知该语句修改了哪些行。请重新全量同步该表，并让所有写入该表的会话使用 binlog_format = ROW。
binlog-partial-row = binlog 中只记录了行的一部分，来自 binlog_row_image 不是 FULL 或设置了 binlog_row_value_options 的会话
    .explain = 只有完整的行才能写入目标端。请重新全量同步该表，并确保写入该表的会话不修改这两个参数。
binlog-xa-prepared = 一个 XA 事务修改了该表，且仍可能回滚
    .explain = 两阶段 XA 事务的行在结果确定之前就已写入 binlog，因此不能写入目标端。请重新全量同步该表。
binlog-rollback-logged = 一个修改了该表的事务在 binlog 中带有回滚记录
    .explain = 事务同时修改了不支持回滚的表（如 MyISAM 表）时会出现这种情况。请重新全量同步该表。
binlog-incident = 服务器标记了 binlog 中有变更缺失
    .explain = 服务器未能记录某些变更，并写入了一个 incident 事件。请在服务器的错误日志中查找原因，并重新全量同步各表。
binlog-compressed-events = binlog 是在开启 log_bin_compress 时写入的
    .explain = 无法读取 MariaDB 的压缩事件。请关闭 log_bin_compress，并重新全量同步各表。
binlog-event-unreadable = 无法解析 binlog 事件：{ $error }
    .remedy = { -copy-again }
binlog-rows-unreadable = binlog 事件中的行缺失或不完整
    .remedy = { -copy-again }
binlog-value-unreadable = binlog 中的值与列定义 { $column } 不符
    .remedy = { -copy-again }

## Text

binlog-copy-again = { -copy-again }
binlog-grant-replication = 如果是权限不足，请授权：GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.*
binlog-grant-process = 如果是权限不足：首次全量需要 GRANT PROCESS ON *.*
binlog-waiting-for-xa = 正在等待处于 prepared 状态的 XA 事务 { $name }
binlog-failed-over = 源库现在是服务器 { $server }，{ $gtids } 在它的日志中位于 { $position }
