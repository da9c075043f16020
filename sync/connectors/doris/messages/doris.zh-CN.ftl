## Problems

doris-bad-url = 这不是前端查询端口的 URL
    .remedy = 请写成 `jdbc:mysql://host:9030/database` 或 `jdbc:{ $scheme }://host:9030/database`
doris-no-load-url = 缺少用于发送数据的 `loadUrl`
    .remedy = 请在 `loadUrl` 中列出前端的 HTTP 端口。在数据源中，请在 URL 后加上 `?loadUrl=host:8030`
doris-bad-load-url = `loadUrl` 中有内容不是 HTTP 地址
    .remedy = 请写成 `host:8030` 或 `https://host:8050`
doris-no-database = 不知道该表属于哪个数据库
    .remedy = 请在 `selectedDatabase` 或 URL 中指定
doris-two-databases = DataX 会在 `{ $in_url }` 中执行此作业的 SQL，却把数据加载到 `{ $database }`
    .remedy = 请在两处写同一个数据库。在 SQL 中，请在另一个数据库的表名前加上库名
doris-no-column = 表中没有列 `{ $name }`
    .remedy = 请使用以下列之一：{ $known }
doris-needs-expression = 列 `{ $name }` 只能由表达式填充
    .remedy = 请在 `loadProps` 中给出，例如 `"columns": "id, user, users=to_bitmap(user)"`
doris-write-mode = 此处无法使用该 `writeMode`：键已存在时如何处理由表模型决定
    .remedy = 请删除 `writeMode`。如需部分列更新，请使用 `loadProps`
doris-property-needs-batch = 该属性直接作用于目标表，因此加载不能经过暂存表
    .remedy = 请设置 `"commit": "batch"`。此时失败可能留下部分行
doris-bad-property = 无法作为请求头发送：其中有换行符，或有不是普通单词的运行值
    .explain = `loadProps` 的每一项和列清单都会成为 HTTP 请求头，其中有些包含 SQL。
doris-bad-label = 标签前缀最多包含 90 个 ASCII 字母、数字、`_` 和 `-`
    .explain = 服务器不接受其他形式的标签。
doris-filter-ratio = 此项不起作用，因为被服务器过滤的行会计为脏数据
    .remedy = 请在 `job.setting` 中设置 `errorLimit`
doris-text-too-long = 文本有 { $bytes } 字节，而该列只能容纳 { $limit } 字节
    .remedy = 请加宽该列。列长度按字节计算，一个汉字占三个字节
doris-not-json = 该列存储 JSON，而此值不是 JSON：{ $reason }
    .explain = 服务器会把它存为 NULL 或字符串。
doris-row-too-large = 该行超过 { $mebibytes } MiB
    .explain = 一行必须能放入一次 Stream Load。
doris-row-filtered = 服务器过滤了该行：{ $reason }
    .explain = 常见原因是表中没有对应的分区。
doris-load-failed = 加载失败，未存储任何数据：{ $reason }
    .explain = 冒号之后是服务器的原话。用户需要有加载该表的权限。
doris-rows-missing = 服务器报告成功，但 { $sent } 行中只存储了 { $stored } 行
    .remedy = 请检查 `loadProps` 以及集群前面的代理
doris-unknown-reply = 此响应没有表明数据已存储：{ $reply }
    .remedy = 请确认 `loadUrl` 是前端的 HTTP 端口。标签的状态可以说明这些行的去向
doris-redirect-without-tls = 前端把加载转给了未启用 TLS 的后端，这会暴露密码
    .remedy = 请为后端启用 HTTPS，或在可信网络中使用 `http://` 地址
doris-target-changed = 加载期间有其他程序向表中添加了行，替换会丢弃这些行
    .remedy = 请在没有其他写入时重新运行，或设置 `"commit": "batch"` 以先删除旧数据

## Text

doris-load = Stream Load { $label }
doris-cannot-stage = 加载需要创建、读取和删除暂存表的权限。如果没有这些权限，请设置 `"commit": "batch"`
doris-commit-unknown = 再次运行作业之前，请先检查表中的数据
