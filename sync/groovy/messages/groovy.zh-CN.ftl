## Problems

groovy-unsupported = dagferry 支持的 Groovy 不包含 `{ $what }`
    .remedy = 请改用 docs/groovy.md 列出的写法，或用 `dagferry datax-shim --fallback` 把作业交给 DataX
groovy-unexpected = 这里不能出现 `{ $found }`
    .remedy = 请修正代码。如果它是合法的 Groovy，请在 docs/groovy.md 中查看 dagferry 支持的范围
groovy-unexpected-end = 代码不完整
    .remedy = 请闭合所有括号，并写完最后一条语句
groovy-unclosed = `{ $opening }` 没有闭合
    .remedy = 请闭合它。在 JSON 中，`code` 里的双引号要写成 \"
groovy-bad-escape = `\{ $letter }` 不是有效的字符串转义
    .remedy = 请写两个反斜杠。在 JSON 中就是四个，例如 '\\\\d'
groovy-lone-dollar = 在双引号中，`$` 后面必须是变量名
    .remedy = 请写成 \$，或改用单引号
groovy-unknown-variable = `{ $name }` 未声明
    .remedy = 请用 `def` 声明它，或检查拼写
groovy-declared-twice = `{ $name }` 已经声明过
    .remedy = 请给其中一个换个名字
groovy-too-deep = 代码嵌套过深
    .remedy = 请把其中一部分先存入变量
groovy-no-return = 代码没有返回 record，所有行都会被丢弃
    .remedy = 请在末尾加上 `return record`
groovy-exception = 代码抛出异常：{ $exception }
    .explain = 代码处理该行时抛出了这个异常，因此该行是脏数据。注意：对于 NULL，asString() 和 asLong() 返回 null。
groovy-bad-result = 代码返回了 { $class }
    .remedy = 请返回 `record`，或返回 null 以丢弃该行
groovy-two-zones = 该列的时间按 { $column } 显示，而作业的时区是 { $job }
    .remedy = 请把 `common.column.timeZone` 设为代码处理日期时应使用的时区
groovy-limit = 代码超出了限制：{ $what }
    .remedy = 请检查是否有死循环。docs/transformers.md 列出了各项限制

## Text

groovy-line = 第 { $line } 行
