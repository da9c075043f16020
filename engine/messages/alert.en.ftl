## Problems

alert-bad-address = `{ $text }` is not a mail address
    .explain = Write an address such as ann@example.com.
alert-bad-mail-host = expected just a host's name or address; a port goes in `port`
    .explain = Write `host = "smtp.example.com"` and `port = 587`.
alert-url-not-http = the URL must start with http:// or https://
    .explain = Webhooks and callbacks are sent only by HTTP.
alert-bad-url = the URL is wrong: { $error }
    .explain = Copy the whole address again. It is not shown here, since it may hold a token.
alert-secret-not-supported = that service takes no signature, so leave out `secret`
    .explain = WeCom and Slack have the token in the URL, and check no signature.
alert-expected-string = expected a string, in quotes
    .explain = TOML reads digits without quotes as a number. Put the value in quotes.
alert-run-sla-missed = the run did not { $expect ->
        [success] succeed
       *[finish] finish
    } within { $limit }
    .explain = An SLA rule of the run or its schedule was missed. The time counts from the run's submission.
alert-job-sla-missed = job { $job } did not { $expect ->
        [success] succeed
       *[finish] finish
    } within { $limit }
    .explain = An SLA rule of the run or its schedule was missed. The time counts from the job's start.

## Text

alert-no-variables-in-addresses = Variables are not expanded in this key; write the addresses
alert-write-addresses = Write addresses such as ann@example.com, with commas between them
alert-succeeded = { $flow } succeeded for { $date }
alert-partial = { $flow } ran only some of its jobs for { $date }
alert-recovered = { $flow } has recovered for { $date }
alert-recovered-with-failures = { $flow } works again, but { $count } { $count ->
        [one] failure remains
       *[other] failures remain
    }
alert-failed = { $flow } failed for { $date }
alert-failed-again = { $flow } failed again for { $date }
alert-killed = { $flow } was killed for { $date }
alert-job-failed = { $flow } has a failed job for { $date }
alert-sla-missed = { $flow } missed its SLA for { $date }
alert-unreachable = { $flow } has a job that cannot be reached for { $date }
alert-tick-missed = { $flow } missed its schedule for { $date }
alert-tick-failed = { $flow } could not start for { $date }
alert-line-run = Run: { $run } ({ $status })
alert-line-schedule = Schedule: { $id }
alert-line-time = Scheduled time: { $time }
alert-line-parameters = Parameters: { $parameters }
alert-line-runs = Runs affected: { $count }
alert-line-failures = Failures to fix or dismiss: { $count }
alert-line-job = Job: { $job }
alert-line-link = Link: { $link }
alert-line-reason = Reason: { $reason } [{ $code }]
alert-line-log = End of the log:
