## Problems

property-unknown-key = `{ $key }` 不是已知的配置项
    .explain = 它与某个已知配置项很接近，且没有被任何变量引用。如果是自定义的配置项，可以忽略这条警告。
property-not-of-type = `{ $key }` 不是该作业类型的配置项
    .remedy = 可用的配置项有 { $keys }
property-full-width-separator = `{ $key }` 后面是全角符号，而不是 `=` 或 `:`
    .explain = 全角的 `：` 或 `＝` 不是分隔符，值会被当作配置项名称的一部分。请改用半角的 `=`。
property-no-effect = `{ $key }={ $value }` 不起作用
    .explain = 这个值在 Azkaban 中没有特殊含义，所以 dagferry 只把它当作项目自己的变量。
property-not-whole-number = `{ $key }` 必须是整数，而不是 `{ $value }`
    .remedy = 请把 `{ $key }` 设为整数
property-bad-backoff = `{ $key }` 必须是毫秒数或 `30s` 这样的时长，而不是 `{ $value }`
    .remedy = 请把 `{ $key }` 设为毫秒数或 `30s` 这样的时长
property-bad-timeout = `{ $key }` 必须是 `90s` 或 `2h` 这样的时长，而不是 `{ $value }`
    .remedy = 请把 `{ $key }` 设为 `90s` 或 `2h` 这样的时长
property-not-boolean = `{ $key }` 必须是 `true` 或 `false`，而不是 `{ $value }`
    .remedy = 请把 `{ $key }` 设为 `true` 或 `false`
property-bad-pool = `{ $key }` 必须是资源池的名称，而不是 `{ $value }`
    .remedy = 请把 `{ $key }` 设为资源池的名称
property-callback-zero = `{ $key }` 的编号是 0，永远不会被发送
    .remedy = 回调从 1 开始编号
property-command-after-gap = `{ $key }` 不会被执行
    .remedy = 请从 1 开始连续编号，下一个应是 `command.{ $next }`
property-shell-syntax = 命令不经过 shell 执行，`{ $syntax }` 在这里只是普通文本
    .remedy = 请设置 `shell=true`
property-shell-backtick = 命令不经过 shell 执行，反引号在这里只是普通文本
    .remedy = 请设置 `shell=true`
property-open-quote = 引号没有闭合，其后的全部内容会被当作一个参数
    .remedy = 请补上引号，或用另一种引号把它括起来
property-no-break-space = 不换行空格不能分隔参数
    .remedy = 请改为普通的半角空格

## Text

property-did-you-mean = 是否想写 `{ $key }`？
property-add-unit = 请加上单位，如 `90s`、`30m` 或 `2h`
property-write-whole-number = 请填写整数
property-write-executor = 请写成 `local` 或 `kubernetes`
property-write-true = 请写成 `true`
property-no-variables = 该配置项中的变量不会展开，请直接填写值
