## Problems

alert-bad-address = `{ $text }` 不是有效的邮箱地址
    .explain = 请写成 ann@example.com 这样的地址。
alert-bad-mail-host = 此处只能填写主机名或地址，端口请写在 `port` 中
    .explain = 例如 `host = "smtp.example.com"` 和 `port = 587`。
alert-url-not-http = URL 必须以 http:// 或 https:// 开头
    .explain = Webhook 和回调只能通过 HTTP 发送。
alert-bad-url = URL 有误：{ $error }
    .explain = 请重新复制完整的地址。地址中可能含有令牌，因此这里不显示。
alert-secret-not-supported = 该服务不支持签名，请去掉 `secret`
    .explain = 企业微信和 Slack 的令牌在 URL 中，不校验签名。
alert-expected-string = 应为带引号的字符串
    .explain = TOML 会把不带引号的数字当作数值。请给该值加上引号。
alert-run-sla-missed = 运行未能在 { $limit } 内{ $expect ->
        [success] 成功
       *[finish] 结束
    }
    .explain = 违反了该运行或其调度的 SLA 规则。时间从提交运行时算起。
alert-job-sla-missed = 作业 { $job } 未能在 { $limit } 内{ $expect ->
        [success] 成功
       *[finish] 结束
    }
    .explain = 违反了该运行或其调度的 SLA 规则。时间从作业启动时算起。

## Text

alert-no-variables-in-addresses = 该配置项中的变量不会展开，请直接写出邮箱地址
alert-write-addresses = 请写成 ann@example.com 这样的地址，多个地址用逗号分隔
alert-succeeded = { $flow } 运行成功（业务日期 { $date }）
alert-partial = { $flow } 只运行了部分作业（业务日期 { $date }）
alert-recovered = { $flow } 已恢复正常（业务日期 { $date }）
alert-recovered-with-failures = { $flow } 已能正常运行，但仍有 { $count } 次失败待处理
alert-failed = { $flow } 运行失败（业务日期 { $date }）
alert-failed-again = { $flow } 再次运行失败（业务日期 { $date }）
alert-killed = { $flow } 已被终止（业务日期 { $date }）
alert-job-failed = { $flow } 有作业失败（业务日期 { $date }）
alert-sla-missed = { $flow } 超出了 SLA（业务日期 { $date }）
alert-unreachable = { $flow } 有作业失联（业务日期 { $date }）
alert-tick-missed = { $flow } 错过了调度（业务日期 { $date }）
alert-tick-failed = { $flow } 未能启动（业务日期 { $date }）
alert-line-run = 运行：{ $run }（{ $status }）
alert-line-schedule = 调度：{ $id }
alert-line-time = 调度时间：{ $time }
alert-line-parameters = 参数：{ $parameters }
alert-line-runs = 受影响的运行数：{ $count }
alert-line-failures = 待修复或忽略的失败数：{ $count }
alert-line-job = 作业：{ $job }
alert-line-link = 链接：{ $link }
alert-line-reason = 原因：{ $reason } [{ $code }]
alert-line-log = 日志末尾：
