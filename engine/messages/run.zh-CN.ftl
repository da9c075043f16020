## Problems

run-missing = 运行 { $run } 不存在
    .explain = ID 有误，或该运行已按 `retention.runs` 的设置被清理。
run-no-job = 运行 { $run } 中没有作业 { $job }
    .explain = 请核对名称。内嵌工作流中的作业应写成 `outer:inner`。
run-no-attempt = 运行 { $run } 的作业 { $job } 没有编号为 { $number } 的尝试
    .explain = 尝试的编号从 0 开始。
run-already-running = 工作流 { $flow } 正在运行（运行 { $run }），且并发选项为 `skip`
    .explain = 请等待该运行结束，或改用 `queue` 或 `concurrent`。
run-interrupted = 运行 { $run } 被中断，尚未结束
    .explain = 请先用 `dagferry run --resume` 完成该运行。
run-wrong-status = 运行 { $run } 的状态为“{ $status ->
        [READY] 未开始
        [DISABLED] 已禁用
        [PREPARING] 等待中
        [QUEUED] 排队中
        [RUNNING] 运行中
        [PAUSED] 已暂停
        [FAILED_FINISHING] 失败，收尾中
        [KILLING] 终止中
        [SUCCEEDED] 成功
        [FAILED_SUCCEEDED] 失败已忽略
        [SKIPPED] 已跳过
        [FAILED] 失败
        [KILLED] 已终止
        [CANCELLED] 已取消
       *[other] { $status }
    }”，无法执行该操作
    .explain = 已结束或正在终止的运行不再接受控制。结束后可使用 `rerun` 重跑。
run-wrong-job-status = 运行 { $run } 的作业 { $job } 状态为“{ $status ->
        [READY] 未开始
        [DISABLED] 已禁用
        [PREPARING] 等待中
        [QUEUED] 排队中
        [RUNNING] 运行中
        [PAUSED] 已暂停
        [FAILED_FINISHING] 失败，收尾中
        [KILLING] 终止中
        [SUCCEEDED] 成功
        [FAILED_SUCCEEDED] 失败已忽略
        [SKIPPED] 已跳过
        [FAILED] 失败
        [KILLED] 已终止
        [CANCELLED] 已取消
       *[other] { $status }
    }”，无法执行该操作
    .explain = 只能终止排队中或运行中的作业。
run-nothing-failed = 运行 { $run } 没有失败的作业，无法执行该操作
    .explain = 重试只针对失败或被终止的作业，而该运行中没有这样的作业。
run-not-ended = 运行 { $run } 尚未结束
    .remedy = 请改为重试其中失败的作业
run-nothing-to-rerun = 运行 { $run } 没有失败
    .remedy = 请指定从哪个作业开始重跑
run-rerun-lacks-output = 作业 { $job } 的条件需要 { $source } 的输出 `{ $key }`，但运行 { $run } 中没有该输出
    .remedy = 请用 `--from { $source }` 重跑以生成该输出，或修正条件。如果已手动完成 { $job } 的工作，请用 `--skip { $job }` 重跑
run-already-rerun = 运行 { $run } 已重跑为运行 { $newer }
    .remedy = 请在那次运行的基础上继续
run-could-duplicate = 运行 { $run } 的作业 { $job } 可能已完成部分工作，再次运行可能造成数据重复
    .remedy = 请检查目标端并删除已写入的行，然后加上 `confirm` 重试
run-date-out-of-range = 日期 { $date } 超出范围
    .explain = 业务日期应写成 YYYY-MM-DD，年份在 1 到 9999 之间。
run-all-jobs-disabled = 工作流 { $flow } 的所有作业都被禁用了
    .remedy = 请至少保留一个作业
run-no-job-would-start = 没有作业会启动。作业 { $job } 会被取消，原因是{ $reason }
    .remedy = 请同时运行它依赖的作业。如需使用之前某次运行的输出，请用 `--from { $job }` 重跑那次运行
run-key-reused = 该幂等键已用于工作流 { $flow } 的运行 { $run }（业务日期 { $date }）
    .remedy = 本次请求的日期、工作流或选项不同，请使用新的幂等键
run-flow-locked = 工作流 { $flow } 已锁定
    .remedy = 项目管理员可以解锁
run-too-many-unfinished = 工作流 { $flow } 已有 { $count } 个未结束的运行，达到了 `jobs.unfinished_runs_per_flow` 的上限
    .explain = 提交运行的速度超过了完成的速度。请取消一些运行，或在 dagferry.toml 中调大该配置项。
run-past-date-snapshot = { $date } 是历史日期，而{ $obstacle }
    .remedy = 请跳过该作业；如果仍要运行，请使用 `force`
run-snapshot-job = 作业 { $job } 的 writer 使用了日期而 reader 没有，会把今天的数据写入旧分区
    .explain = 该作业同步的是源端当前的数据。要加载历史日期，请在 reader 中按日期过滤。
run-flow-has-no-date = 它没有使用 {"${biz.date}"} 之类的调度时间变量
    .explain = 历史日期的运行与今天的运行效果相同。dagferry 不会分析 shell 脚本，请把日期作为参数传入。
run-time-parameter = `{ $key }` 由运行的调度时间决定，不能作为参数，否则运行记录的日期会与实际加载的日期不符
    .remedy = 请去掉该参数，改为指定运行的业务日期（`--date`）
run-bad-failure-action = `failure.action` 的值 `{ $value }` 无效
    .remedy = 请使用 finish_currently_running、finish_all_possible 或 cancel_all
run-bad-job-threads = `flow.num.job.threads` 的值 `{ $value }` 无效
    .remedy = 请使用正整数
run-preview-needs-folder = 预览需要指定目录
    .explain = 试运行读取的是项目目录或 zip 包，而不是已上传的版本。
run-parameter-reads-secret = 使用这些参数时，`{ $key }` 会读取密钥或密码，这需要 WRITE 权限
    .explain = 这类参数可能泄露密钥。请去掉这些参数，或请有 WRITE 权限的用户来运行。
run-parameter-changes-job = 参数 `{ $name }` 会改变作业执行的内容，而该项目含有密钥或受信任，这需要 WRITE 权限
    .explain = 请去掉该参数，或请有 WRITE 权限的用户来运行。
run-bad-note = 请用 1 到 { $max } 个字符说明忽略这次失败的原因
    .explain = 该说明会保留在运行页面和审计日志中。
run-nothing-to-dismiss = 运行 { $run } 没有可忽略的失败
    .explain = 该运行没有失败，或其失败已被修复或忽略。
run-internal-error = dagferry 内部错误
    .remedy = 请查看引擎日志
run-restored-during-attempt = 主目录是从这次尝试进行期间的备份恢复的，该作业此后可能已经运行过
    .explain = 请检查该作业的目标端，然后加上 `confirm` 重新运行。
run-proxy-not-granted = `user.to.proxy` 为 { $user }，但项目 { $project } 无权以该用户身份运行
    .remedy = 请在项目的权限页面添加该代理用户，或在 dagferry.toml 中设置 `jobs.proxy_users = "ignore"`
run-bad-wait-job = 工作流 { $flow } 没有作业 { $job }
    .remedy = 请检查 `wait.job`
run-wait-timed-out = 等待 { $target } 在业务日期 { $date } 运行成功，已超时（{ $timeout }）
    .explain = 被等待的工作流还没有以匹配的参数加载该日期。请查看它各日期的状态，或调大本作业的 `timeout`。
run-unknown-executor = `executor={ $value }` 不是有效的执行器
    .remedy = 要在 Pod 中运行请写 `executor=kubernetes`，要在本服务上运行请写 `executor=local`
run-no-cluster = 作业设置了 `executor=kubernetes`，但本服务没有配置集群
    .remedy = 请在 dagferry.toml 中添加 [kubernetes]，或改写为 `executor=local`
run-not-unreachable = 运行 { $run } 的作业 `{ $job }` 没有失联
    .remedy = 要停止未失联的作业，请终止它
run-not-backing-off = 运行 { $run } 的作业 `{ $job }` 没有在等待重试
    .remedy = 要再次尝试已失败的作业，请重试或重跑该运行
run-no-gate-to-accept = 作业 `{ $job }` 在运行 { $run } 中没有未通过的检查
    .explain = 只有 `expect` 或 `sql.expect` 的失败可以放行。其他失败请先排除原因，再重跑作业。

## Text

run-cancelled = 运行已被取消
run-job-killed = 作业被手动终止
run-job-stopped = 作业已被停止
run-other-job-failed = 其他作业失败了
run-job-failed = 作业 { $job } 失败了
run-parent-not-succeeded = 上游作业 { $parent } 的状态为“{ $status ->
        [FAILED_SUCCEEDED] 失败已忽略
        [SKIPPED] 已跳过
        [FAILED] 失败
        [KILLED] 已终止
        [CANCELLED] 已取消
       *[other] { $status }
    }”
run-condition-not-met = 条件不满足：{ $condition }
run-condition-lacks-output = 条件不满足：{ $condition }（{ $job } 没有输出 `{ $key }`）
run-job-missed-sla = 作业超出了 SLA
run-missed-sla = 运行超出了 SLA
run-waiting-resume = 等待恢复运行
run-waiting-backoff = 等待到 { $until } 再重试
run-waiting-run-slot = 等待本次运行的空闲槽位（共 { $slots } 个）
run-waiting-server-slot = 等待服务器的空闲槽位（共 { $slots } 个）
run-waiting-pool-slot = 等待资源池 { $pool } 的空闲槽位（共 { $slots } 个）
run-waiting-earlier-run = 等待同一工作流的运行 { $run }
run-waiting-success = 等待 { $target } 在业务日期 { $date } 运行成功
run-waiting-disk = 等待磁盘空间释放
