## Problems

transform-unknown = 没有名为 { $name } 的转换器
    .remedy = 可用：{ $available }
transform-bad-paras = 必须是含 { $count } 个值的列表，如 { $example }
    .explain = `paras` 中每个值的含义见 docs/transformers.md。
transform-no-such-column = `columnIndex` 为 { $index }，而每行只有 { $count } 列
    .remedy = 列从 0 开始编号
transform-empty-padding = 填充内容不能为空
    .explain = dx_pad 的 `paras` 中第三个值是用于填充的文本，如 "0"。
transform-text-too-short = { $value } 的长度不到起始位置
    .explain = 与 DataX 一样，这样的行是脏数据。请先填充该列，或改用 dx_script。
transform-percent-in-pattern = 这是正则表达式，其中 % 不是通配符
    .remedy = 请改写为 .*
transform-bad-pattern = 正则表达式有误：{ $error }
    .explain = `like` 使用正则表达式，不支持环视和反向引用。
transform-filter-needs-number = 该列是数字，而 { $value } 不是
    .explain = 请为过滤器提供用于比较的数字，或检查其 `columnIndex`。
transform-filter-needs-time = 该列是时间，而 { $value } 不是
    .remedy = 请写成 2024-03-05 或 2024-03-05 20:07:08
transform-script-syntax = 脚本语法有误：{ $error }
    .explain = 代码不是有效的 Rhai。行号从 `code` 的开头算起。
transform-script-failed = 脚本出错：{ $error }
    .explain = 脚本处理该行时抛出了错误，因此该行是脏数据。注意 NULL 在脚本中是 ()。
transform-script-limit = 脚本被中止：{ $error }
    .remedy = 脚本超出了资源限制
transform-script-bad-record = `record` 必须仍是非空数组
    .explain = 如需丢弃一行，请返回 false。
transform-script-bad-value = 列不能保存 { $kind } 类型的值
    .explain = 列只能保存字符串、数字、布尔值、blob 或 ()。请将其他值转换为文本。
transform-script-width-changed = 脚本处理后，该行的列数与之前的行不同
    .explain = 每行的列数必须相同。没有值的位置请添加 ()。
transform-script-type-changed = 列 { $index } 的类型是 { $kind }，而脚本给出了其他类型的值
    .remedy = 请只给出类型相符的值，或在 `code` 旁添加 "columnTypes": {"{"}"{ $index }": "string"{"}"}
transform-bad-column-number = 不是列号
    .explain = `columnTypes` 的键是列的位置，从 0 开始。

## Text

transform-script-cannot-sleep = 脚本不能调用 sleep
transform-type-number = 数字
