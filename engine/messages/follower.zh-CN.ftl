## Problems

follower-lags = 表 { $table } 落后源库 { $lag }，超过了上限 { $limit }
    .explain = 源库的变更快于作业的写入速度，或者作业正在等待数据库。请查看作业日志。上限由配置项 `datax.follow.maxLag` 设定。
follower-not-a-sync = 作业 { $job } 不是同步作业，因此没有位点
    .explain = 只有 reader 带 `incremental` 的 `datax` 作业才有位点。
follower-suspended = 因修改位点而暂时停止
    .explain = 有用户设置或重置了该作业的位点。作业会自动重新启动。

## Text

follower-alert-failed = { $flow } 的持续同步作业 { $job } 失败
follower-alert-lags = { $flow } 的持续同步作业 { $job } 延迟过大
follower-alert-recovered = { $flow } 的持续同步作业 { $job } 已恢复正常
follower-audit-suspended = 暂停了工作流 { $flow } 运行 { $run } 中的作业 { $job }
follower-audit-set = 把工作流 { $flow } 作业 { $job } 中表 { $table } 的位点设为 { $position }
follower-audit-kept = 为表 { $table } 接受了工作流 { $flow } 作业 { $job } 的改动
follower-audit-reset = 重置了工作流 { $flow } 作业 { $job } 中表 { $table } 的位点
