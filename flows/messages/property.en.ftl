## Problems

property-unknown-key = `{ $key }` is not a known key
    .explain = The key is close to one that dagferry knows, and no variable refers to it. If it is your own, ignore this warning.
property-not-of-type = `{ $key }` is not a key of this job type
    .remedy = Its keys are { $keys }
property-full-width-separator = `{ $key }` is followed by a full-width sign, not by `=` or `:`
    .explain = A full-width `：` or `＝` does not end a key, so the value becomes part of it. Type a plain `=`.
property-no-effect = `{ $key }={ $value }` has no effect
    .explain = Azkaban gives this value no meaning, so dagferry treats it as a variable of the project.
property-not-whole-number = `{ $key }` must be a whole number, not `{ $value }`
    .remedy = Set `{ $key }` to a whole number
property-bad-backoff = `{ $key }` must be milliseconds, or a time such as `30s`, not `{ $value }`
    .remedy = Set `{ $key }` to milliseconds, or a time such as `30s`
property-bad-timeout = `{ $key }` must be a time such as `90s` or `2h`, not `{ $value }`
    .remedy = Set `{ $key }` to a time such as `90s` or `2h`
property-not-boolean = `{ $key }` must be `true` or `false`, not `{ $value }`
    .remedy = Set `{ $key }` to `true` or `false`
property-bad-pool = `{ $key }` must be a pool's name, not `{ $value }`
    .remedy = Set `{ $key }` to a pool's name
property-callback-zero = `{ $key }` is numbered 0, so it would never be sent
    .remedy = Callbacks are numbered from 1
property-command-after-gap = `{ $key }` will not run
    .remedy = Number the commands from 1 with no gap; `command.{ $next }` is next
property-shell-syntax = `{ $syntax }` is plain text here: commands run with no shell
    .remedy = Set `shell=true`
property-shell-backtick = a backtick is plain text here: commands run with no shell
    .remedy = Set `shell=true`
property-open-quote = a quote is not closed, so all that follows it is one word
    .remedy = Close it, or put it inside the other kind of quote
property-no-break-space = a no-break space does not separate words
    .remedy = Type a plain space there

## Text

property-did-you-mean = Did you mean `{ $key }`?
property-add-unit = Give it a unit, as in `90s`, `30m` or `2h`
property-write-whole-number = Write a whole number
property-write-executor = Write `local` or `kubernetes`
property-write-true = Write `true`
property-no-variables = Variables are not expanded in this key; write the value
