## Problems

ots-bad-url = endpoint 不是 http 或 https URL
    .remedy = 请从表格存储控制台复制实例的访问地址
ots-no-instance = URL 中没有实例名
    .remedy = 请写成 ots:https://host?instanceName=name
ots-bad-answer = 返回的内容不是表格存储带签名的有效响应
    .remedy = 请检查 `endpoint` 及其前面的代理
ots-answer-damaged = 响应与其校验和不符
    .remedy = 请检查网络和代理
ots-login-refused = 表格存储拒绝登录：{ $detail }
    .remedy = 请检查 `accessId`、`accessKey`、`instanceName`、账号权限，以及本机时钟
ots-not-found = 表格存储中找不到该对象：{ $detail }
    .remedy = 请检查 `table` 和 `instanceName`，注意区分大小写
ots-busy = 表格存储繁忙：{ $detail }
    .remedy = 如果持续出现，请调低 `channel` 或 `concurrencyWrite`，或调高 `maxRetryTime`
ots-server-fault = 表格存储出现故障：{ $detail }
    .explain = 故障可能是暂时的。该请求可能已经执行。
ots-invalid = 表格存储不接受该内容：{ $detail }
    .explain = 主键值最大 1 KB，属性值最大 2 MB。时间戳必须在表的有效版本偏差之内。
ots-refused = 表格存储拒绝了请求：{ $detail }
    .explain = 原因见服务器返回的原文。
ots-unsupported = 不支持 `{ $key }`
    .remedy = `dagferry datax-shim --fallback` 可以把这类作业交给 DataX
ots-star = 表没有固定的列，无法用 `*` 列出
    .remedy = 请逐个写出列名，或用 "mode": "multiVersion" 读取全部单元格
ots-range-misfit = `range` 与主键不符，主键为 { $keys }
    .remedy = 请按此顺序给出相应类型的值。`split` 是第一个主键列的值
ots-range-empty = `begin` 和 `end` 是同一个主键
    .remedy = `end` 本身不会被读取，请改为更靠后的主键
ots-row-too-wide = 服务器只返回了一行的一部分
    .remedy = 请减少列数，或调低 `maxVersion`
ots-key-misfit = `primaryKey` 与表的主键不符，主键为 { $keys }
    .remedy = 请列出其中的每一列。设置了 `enableAutoIncrement` 时，不要列出自增列
ots-repeated-column = { $column } 出现了两次
    .remedy = 每列只能在 `primaryKey` 或 `column` 中出现一次
ots-bad-name = { $name } 不能作为列名
    .remedy = 请使用不超过 255 个字母、数字和下划线，且不以数字开头
ots-column-counts-differ = reader 的每行有 { $given } 列，而 writer 需要 { $wanted } 列
    .remedy = 请先给出主键，再给出属性列；multiVersion 模式下依次为列名、时间戳和值
ots-null = 该值不能为 NULL
    .explain = 每个主键列都必须有值，单元格的列名和时间戳也是如此。
ots-lacks-prefix = 列名 { $name } 不以 { $prefix } 开头
    .remedy = 请检查 `columnNamePrefixFilter`
ots-updates-forbidden = 该表不允许更新
    .remedy = 请使用 PutRow，或在表的设置中允许更新
ots-generated-keys = 服务器会为每行生成新的主键，失败后重新运行会产生重复数据
    .remedy = 如果接受该风险，请设置 "commit": "batch"

## Text

ots-in-table = 表 { $table }
ots-reading-whole = 服务器没有返回切分点，因此由一个任务读取整张表：{ $error }
