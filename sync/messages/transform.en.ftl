## Problems

transform-unknown = there is no transformer named { $name }
    .remedy = Available: { $available }
transform-bad-paras = must be a list of { $count } values, such as { $example }
    .explain = docs/transformers.md says what each value in `paras` means.
transform-no-such-column = `columnIndex` is { $index }, and the rows have { $count } { $count ->
        [one] column
       *[other] columns
    }
    .remedy = Columns count from 0
transform-empty-padding = the padding must not be empty
    .explain = The third value in the `paras` of dx_pad is the text to pad with, such as "0".
transform-text-too-short = { $value } ends before the start position
    .explain = As in DataX, such a row is dirty. Pad the column first, or use dx_script.
transform-percent-in-pattern = this is a regular expression, where % is only itself
    .remedy = Write .*
transform-bad-pattern = { $error }
    .explain = `like` takes a regular expression. Look-around and backreferences are not supported.
transform-filter-needs-number = the column holds a number, and { $value } is not one
    .explain = Give the filter a number to compare with, or check its `columnIndex`.
transform-filter-needs-time = the column holds a time, and { $value } is not one
    .remedy = Write it as 2024-03-05 or 2024-03-05 20:07:08
transform-script-syntax = { $error }
    .explain = The code is not valid Rhai. The line number counts within `code`.
transform-script-failed = { $error }
    .explain = The script threw an error for this row, so the row is dirty. Remember that NULL is ().
transform-script-limit = { $error }
    .remedy = The script went past one of its limits
transform-script-bad-record = `record` must stay an array with a value in it
    .explain = To drop a row, return false.
transform-script-bad-value = a column cannot hold a value of type { $kind }
    .explain = A column holds a string, a number, a boolean, a blob or (). Convert other values to text.
transform-script-width-changed = the script left this row with another width than the rows before
    .explain = Every row needs the same number of columns. Push () where a row has no value.
transform-script-type-changed = column { $index } has the type { $kind }, and the script gives it a value of another type
    .remedy = Give only values that fit, or add "columnTypes": {"{"}"{ $index }": "string"{"}"} beside `code`
transform-bad-column-number = is not a column's number
    .explain = The keys of `columnTypes` are positions, counted from 0.

## Text

transform-script-cannot-sleep = a script cannot sleep
transform-type-number = number
