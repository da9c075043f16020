-copy-again = 如需重新同步所有行，请依次运行 `dagferry checkpoint reset JOB`、该作业和 `dagferry verify JOB --delete`

## Problems: the server

wal-old-server = 低于 PostgreSQL 11 的服务器，其日志不包含全部变更
    .remedy = 请升级服务器，或改用 `cursor`
wal-wrong-level = 服务器的 wal_level 是 { $level }
    .remedy = 请设置 wal_level = 'logical' 并重启服务器
wal-standby = 该服务器是备库
    .remedy = 请改为读取主库
wal-encoding = 读取日志时不能使用 `encoding`
    .remedy = 请去掉 `encoding`，或改用 `cursor`
wal-stream-stopped = 服务器停止了发送日志
    .explain = 服务器已关闭，或长时间没有响应。下次运行会从保存的位点继续。
wal-message-unreadable = 无法解析服务器发来的复制消息
    .explain = 请确认 URL 直接指向 PostgreSQL，而不是连接池或代理。

## Problems: the table

wal-not-logged = 日志中没有该表的行：它是视图、unlogged 表或外部表，或者有非分区的子表
    .remedy = 请同步实际存放这些行的表，或改用 `cursor`
wal-row-security = 行级安全策略对该用户隐藏了部分行，而日志会包含它们
    .remedy = 请授予该用户 BYPASSRLS，或改用 `cursor`
wal-no-identity = { $table } 没有复制标识，发布之后对它的更新和删除都会失败
    .remedy = 请为它添加不可延迟的主键，或执行：ALTER TABLE { $table } REPLICA IDENTITY FULL
wal-no-old-values = 作业需要 { $column } 的旧值，但日志中没有
    .remedy = 请执行：ALTER TABLE { $table } REPLICA IDENTITY FULL
wal-value-not-found = 日志中缺少 { $table } 的某个大字段值，也没有可用来读取它的键
    .remedy = 请为该表及其分区设置 REPLICA IDENTITY FULL。{ -copy-again }
wal-unknown-column = 日志中没有列 { $column }
    .remedy = reader 的 `column` 中只能写表自身的列、`*` 和 @shard
wal-generated-column = 日志中没有生成列 { $column }
    .remedy = 请从 `column` 中去掉它，并在目标端生成
wal-replaced-meanwhile = 复制期间，另一张表占用了它的名称
    .remedy = 请重新运行作业
wal-columns-changed-meanwhile = 读取表结构时，表的列发生了变化
    .explain = 作业启动时恰好有人修改了该表。请重新运行作业。
wal-table-twice = 作业两次列出了该表
    .remedy = 请只列出一次
wal-partition-and-parent = 作业同时同步分区 { $table } 和它的父表
    .remedy = 请先执行 `dagferry checkpoint reset JOB`，然后只同步其中之一

## Problems: the position

wal-bad-position = “{ $text }”不是服务器日志中的位置
    .remedy = 请写成 LSN，例如 16/B374D848
wal-checkpoint-damaged = 检查点已损坏：{ $error }
    .remedy = 请恢复它，或删除它以重新同步所有行
wal-slot-missing = 服务器上没有复制槽 { $slot }：它已被删除，或者这是另一台服务器
    .remedy = { -copy-again }
wal-slot-lost = 服务器删除了复制槽 { $slot } 仍然需要的日志
    .remedy = 请调大 max_slot_wal_keep_size，或更频繁地运行作业。{ -copy-again }
wal-slot-ahead = 复制槽 { $slot } 已越过位点 { $position }
    .remedy = 请不要让其他程序读取该复制槽。{ -copy-again }
wal-other-slot = 该表的位点属于复制槽 { $slot }，而作业的其他表属于 { $current }
    .remedy = 请用 `dagferry checkpoint reset JOB --table TABLE` 重新同步它；如果没有作业再使用那个复制槽，请删除它
wal-slot-in-use = 另一个连接正在读取复制槽 { $slot }
    .explain = 其进程号是 pg_replication_slots 中的 active_pid。如果它属于已终止的作业，请用 pg_terminate_backend 结束它。

## Text

wal-grant-replication = 如果是权限不足：ALTER ROLE … REPLICATION
wal-ask-owner = 如果是权限不足，请让这些表的所有者执行：{ $sql }
wal-waiting-for-transaction = 正在等待源库的事务 { $id } 结束，否则首次全量可能漏掉它的行
wal-reading-in-bulk = 正在用一次查询向源端请求 { $megabytes } MB 日志
wal-bulk-read-failed = 源端无法用一次查询给出日志，改用较慢的复制协议读取：{ $error }
