## Problems

txtfile-column-count = the reader gives { $given } columns, and `header` has { $width }
    .explain = In SQL files, `header` names the columns of each INSERT. List one name for each of the reader's columns.
txtfile-sql-encoding = SQL files are always UTF-8
    .remedy = Remove `encoding`
