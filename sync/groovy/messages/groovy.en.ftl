## Problems

groovy-unsupported = `{ $what }` is not in the Groovy that dagferry runs
    .remedy = Write it with what docs/groovy.md lists, or let `dagferry datax-shim --fallback` hand the job to DataX
groovy-unexpected = `{ $found }` cannot stand here
    .remedy = Correct the code. If it is valid Groovy, see in docs/groovy.md what dagferry runs
groovy-unexpected-end = the code ends too early
    .remedy = Close every bracket, and finish the last statement
groovy-unclosed = `{ $opening }` is never closed
    .remedy = Close it. In JSON, a double quote inside `code` is written \"
groovy-bad-escape = `\{ $letter }` is not an escape of a string
    .remedy = Double the backslash. In JSON that makes four, as in '\\\\d'
groovy-lone-dollar = in double quotes, `$` must be followed by a name
    .remedy = Write \$, or use single quotes
groovy-unknown-variable = `{ $name }` is not declared
    .remedy = Declare it with `def`, or correct its spelling
groovy-declared-twice = `{ $name }` is already declared
    .remedy = Give one of the two another name
groovy-too-deep = the code is nested too deeply
    .remedy = Keep parts of it in variables
groovy-no-return = the code gives no record, so every row would be dropped
    .remedy = End it with `return record`
groovy-exception = { $exception }
    .explain = The code threw this exception for the row, so the row is dirty. Remember that asString() and asLong() give null for NULL.
groovy-bad-result = the code returned a { $class }
    .remedy = Return `record`, or null to drop the row
groovy-two-zones = the column shows its times at { $column }, but the job's time zone is at { $job }
    .remedy = Set `common.column.timeZone` to the zone in which the code should see dates
groovy-limit = the code went past its limit: { $what }
    .remedy = Look for a loop that never ends. docs/transformers.md lists the limits

## Text

groovy-line = line { $line }
