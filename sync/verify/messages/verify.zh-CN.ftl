## Problems

verify-no-key = writer 的列中既没有主键，也没有由 NOT NULL 列组成的唯一键，因此无法与源表逐行比对
    .remedy = 请为该表建立这样的键，并在 `column` 中列出其各列
verify-duplicate-key = 源端有两行的键都是 { $key }，修复时会互相覆盖
    .remedy = 请为目标表建立能区分它们的键。如果是分片，请在 reader 的 `column` 中加入 "@shard"，并把对应的列加入该键
verify-cannot-repair = 只有两张 SQL 表之间的作业才能修复
    .remedy = 请只做校验；如有差异，重新运行作业
verify-too-few-columns = 目标端的文件只有 { $count } 列
    .remedy = 请先运行作业，再做校验
verify-column-counts-differ = 源端的列是（{ $source }），目标端的列是（{ $target }）
    .remedy = 请使两边的 `column` 列数一致
verify-ambiguous-columns = 只有部分列名相同，且位置不一致：源端的列是（{ $source }），目标端的列是（{ $target }）
    .remedy = 请不要用 "*"，而是按源端的顺序列出 writer 的 `column`
verify-target-is-shared = { $table } 中还有来自 { $other } 的行，本作业不读取它们，会把它们删除
    .explain = 另一个增量作业也写入这张表。请用 --target-where 指定本作业的行。
verify-filter-fails = 无法筛选目标表：{ $error }
    .explain = 目标端服务器拒绝了筛选条件，它可能用的是源端的 SQL 方言。请用 --target-where 给出目标端 SQL 的条件。
verify-scope-of-query = 从 `querySql` 无法判断目标表中哪些行属于本作业
    .explain = 删除多余的行之前，必须知道目标表中哪些行属于本作业。请用 --target-where 指定。
verify-filters-differ = 各分片的 `where` 不相同
    .explain = 目标表只读取一次，因此所有分片要共用一个条件。请用 --target-where 给出。
verify-columns-not-paired = reader 的列与 writer 的列不是一一对应的
    .explain = 作业的 `where` 用的是源端的列名，无法对应到目标表。请用 --target-where 给出条件。
verify-filter-is-transformed = 转换器可能改变 `where` 用到的列
    .explain = 同一个条件在目标表中可能选中别的行，导致误删。请用 --target-where 给出条件。
verify-filter-compares-text = `where` 比较了文本，而目标端的比较规则可能不同
    .explain = 排序规则不同时，该条件可能选中别的行，导致误删。请用 --target-where 给出条件。
verify-source-cannot-print = 源端无法把查询结果输出为文本，因此只按同步时读到的值比对：{ $error }
    .explain = 数值和时间还会按各服务器自己输出的文本再比对一次，这要求该查询能用作子查询。请给查询的每一列起不同的名字。

## Text

verify-give-target-filter = 请用目标端的 SQL 指定本作业的行：命令行用 --target-where，工作流中用 datax.verify.where。要选中所有行，请写 1 = 1
verify-temporary-file = 无法把校验和写入临时文件
verify-set-tmpdir = 请把 TMPDIR 指向空间足以存放两端所有键的目录
verify-table = 校验 { $table } 时
verify-reading = 正在读取 { $sql }
