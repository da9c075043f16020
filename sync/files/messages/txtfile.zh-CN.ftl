## Problems

txtfile-column-count = reader 提供了 { $given } 列，而 `header` 有 { $width } 列
    .explain = 在 SQL 文件中，`header` 是每条 INSERT 的列名。请为 reader 的每一列写一个名称。
txtfile-sql-encoding = SQL 文件只能使用 UTF-8
    .remedy = 请删除 `encoding`
