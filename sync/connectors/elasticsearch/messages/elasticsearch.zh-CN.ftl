## Problems

elasticsearch-bad-endpoint = 这不是 HTTP 地址列表
    .remedy = 请写成 `http://es1:9200,http://es2:9200` 这样的形式。在数据源中，请在最前面加上 `elasticsearch:`
elasticsearch-not-a-cluster = 这不是 Elasticsearch 或 OpenSearch 的响应
    .remedy = 请检查 `endpoint` 中的主机、端口和路径
elasticsearch-bad-name = 这不是单个索引或别名的名称
    .remedy = 请使用字母、数字、`-`、`_` 和 `.`，并以字母开头
elasticsearch-unknown-type = 类型 `{ $kind }` 未知
    .remedy = 请使用 `keyword`、`long`、`date` 等字段类型。对于其他类型（例如向量），请加上 `"json_array": true` 并提供 JSON 文本
elasticsearch-not-json = 这不是 JSON：{ $reason }
    .explain = 对象、嵌套字段、范围或形状需要使用带双引号的 JSON 文本。
elasticsearch-data-in-json = 运行参数、输出或密钥会成为这段 JSON 文本的一部分
    .remedy = 请直接写 JSON，不要把它放在字符串里
elasticsearch-not-a-column = `{ $name }` 不在 `column` 中
    .explain = 这个键通过 `name` 引用写入端的列。
elasticsearch-repeated-field = 字段 `{ $name }` 出现了两次
    .explain = 文档中每个名称只有一个值，否则会丢失一列。
elasticsearch-column-named-pk = `pk` 被声明为字段，但 DataX 会把任何同名的列当作 id
    .remedy = 如果它是 id，请写 `"type": "id"`。如果两者都要，请保留类型并在 `primaryKeyInfo` 中指定该列
elasticsearch-needs-id = 更新和删除需要 id
    .remedy = 请把某一列设为 `"type": "id"`，或设置 `primaryKeyInfo`
elasticsearch-version-needs-index = `version` 列只能用于 `index` 和 `delete` 操作
    .explain = 服务器不接受为 update 或 create 指定外部版本。
elasticsearch-bad-splitter = 这不是至少匹配一个字符的正则表达式
    .remedy = 请在每个特殊符号前加反斜杠。在 JSON 中，反斜杠要写两次
elasticsearch-at-least-once = 文档没有 id，失败后再次运行作业会使部分文档重复
    .remedy = 请把某一列设为 `"type": "id"`，或设置 `primaryKeyInfo` 或 `truncate`。如果接受该风险，请设置 `"commit": "batch"`
elasticsearch-id-without-separator = id 由多列直接拼接而成，1、23 和 12、3 这两行会成为同一个文档
    .remedy = 请使用 `primaryKeyInfo` 并设置 `fieldDelimiter`。如需保留 DataX 生成的 id，请设置 `"fieldDelimiter": ""`
elasticsearch-date-of-digits = { $text } 可能是日期或秒级时间戳，但服务器会把它当作毫秒级时间戳
    .remedy = 请为该列设置 `format`，例如 yyyyMMdd。如果索引自己的 mapping 能解析它，请设置 `"origin": true`
elasticsearch-bad-id = id 为空、含有 NULL 部分，或超过 { $max } 字节
    .explain = 如果改用随机 id，该文档将永远无法被替换或删除。
elasticsearch-partial-routing = 路由或父文档 id 只有一部分为 NULL
    .explain = 这样的文档会进入搜索时不会查找的分片。
elasticsearch-document-refused = 服务器拒绝了该文档：{ $reason }
    .explain = 某个值不符合字段的映射，或索引中已有该文档的更新版本。
elasticsearch-truncates-alias = `{ $index }` 是索引 { $other } 的别名，`truncate` 会删除该索引
    .remedy = 请在 `index` 中写索引本身的名称，在 `alias` 中写别名
elasticsearch-template-misses = 模板 `{ $template }` 匹配该索引，但不匹配 `truncate` 要写入的新索引
    .remedy = 请为模板添加模式 `{ $pattern }`，或设置 `"commit": "batch"` 以先删除旧文档
elasticsearch-new-index-lost = 新索引 { $name } 在加载期间被删除
    .remedy = 请重新运行作业
elasticsearch-index-changed = 加载期间有其他程序写入了 { $index }，替换索引会丢弃这些写入
    .remedy = 请在没有其他写入时重新运行，或设置 `"commit": "batch"` 以先删除旧文档
elasticsearch-not-acknowledged = 并非所有节点都及时确认了别名的变更
    .remedy = 请查看别名的指向。如果作业设置了 `truncate` 或 id，再次运行是安全的
elasticsearch-not-shown-yet = 文档已存储，但部分搜索可能还看不到它们：{ $error }
    .explain = 索引未能刷新，或仍对通配符隐藏。通过其名称和别名可以正常访问。
elasticsearch-column-count = reader 给出 { $given } 列，而 `column` 列出了 { $wanted } 列
    .remedy = 列按位置对应，两端列出的数量必须相同
elasticsearch-not-an-object = 必须是用花括号括起来的 JSON 对象
    .explain = 这个键包含其他键，可以写成对象或 JSON 文本。

## Text

elasticsearch-in-column = 列 { $column }
