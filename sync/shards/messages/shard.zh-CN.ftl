## Problems

shard-read-twice = 作业重复读取了 { $shard }
    .remedy = 请只在 `connection` 的一项中指定它
shard-no-table = 没有表匹配 LIKE { $pattern }
    .remedy = 该模式只匹配 URL 所指数据库中的表名，不含库名或 schema
shard-several-statements = 此处的 `querySql` 只能是一条查询
    .remedy = 请把其他语句移到 `session` 中
shard-unsafe-name = 名称 { $table } 不能拼入其他名称
    .remedy = 只有字母、数字和 `_` 可以。请缩小 `tablePattern` 的范围
shard-same-name = { $other } 和 { $shard } 的 @shard 相同
    .remedy = 请为 `connection` 的每一项设置 `shardLabel`
shard-columns-differ = 分片 { $shard } 与 { $other } 的结构不同：第 { $number } 列分别为“{ $found }”和“{ $expected }”
    .remedy = 请在 `column` 中只列出所有分片都有的列，或修改表结构
shard-keys-overlap = 两个分片可能在 { $target } 中互相覆盖：键（{ $key }）在 { $shard } 中的范围是 { $range }，在 { $other } 中是 { $other_range }
    .remedy = 如果各分片独立编号，请在 reader 的 `column` 中加入 "@shard"，并把对应的列加入目标表的键。如果同一个键绝不会出现在两个分片中，请在 reader 中设置 "shardKeys": "unique"
shard-several-targets = 此作业只能指定一张目标表
    .remedy = 如果每个分片写入各自的表，请在表名中使用 @table 或 @suffix
shard-reads-its-target = 作业会读取它自己写入的表 { $table }
    .remedy = 请缩小 `tablePattern` 的范围，或给目标表改名
shard-column-counts-differ = reader 和 writer 的 `column` 列数不同
    .remedy = 请使两者列数一致，或用 `createSql` 给出建表语句
shard-no-column-type = { $database } 驱动无法确定列 { $column } 的类型
    .remedy = 请用 `createSql` 给出建表语句

## Text

shard-creating = 建表时
shard-no-column = 不存在
shard-range = { $least } 到 { $greatest }
shard-found = 找到 { $count } 个分片
