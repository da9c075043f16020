## Problems

run-missing = there is no run { $run }
    .explain = The id is wrong, or the setting `retention.runs` has removed it.
run-no-job = run { $run } has no job { $job }
    .explain = Check the name. A job in an embedded flow is named `outer:inner`.
run-no-attempt = job { $job } of run { $run } has no attempt { $number }
    .explain = Attempts are numbered from 0.
run-already-running = flow { $flow } is already running, as run { $run }, and the concurrency option is `skip`
    .explain = Wait for that run, or choose `queue` or `concurrent`.
run-interrupted = run { $run } was interrupted, and has not ended
    .explain = Finish it first, with `dagferry run --resume`.
run-wrong-status = run { $run } cannot do that: it is { $status }
    .explain = A run that has ended, or is being killed, takes no more controls. Once it has ended, use `rerun`.
run-wrong-job-status = run { $run } cannot do that: job { $job } is { $status }
    .explain = Only a job that is queued or running can be killed.
run-nothing-failed = run { $run } cannot do that: none of its jobs has failed
    .explain = A retry gives failed and killed jobs a new attempt, and there are none.
run-not-ended = run { $run } has not ended
    .remedy = Retry its failed jobs instead
run-nothing-to-rerun = run { $run } has no failure
    .remedy = Name a job to run it again from
run-rerun-lacks-output = the condition of job { $job } needs the output `{ $key }` of { $source }, which run { $run } does not have
    .remedy = Re-run with `--from { $source }` to get the output, or correct the condition. If you did the work of { $job } by hand, re-run with `--skip { $job }`
run-already-rerun = run { $run } was run again already, as run { $newer }
    .remedy = Go on from that one
run-could-duplicate = job { $job } of run { $run } may have done part of its work, so rows could be doubled if it runs again
    .remedy = Check its target and remove those rows, then repeat this with `confirm`
run-date-out-of-range = the date { $date } is out of range
    .explain = Give a business date from the years 1 to 9999, as YYYY-MM-DD.
run-all-jobs-disabled = every job of flow { $flow } is switched off
    .remedy = Leave at least one on
run-no-job-would-start = no job would start. Job { $job } would be cancelled, because { $reason }
    .remedy = Run the jobs that it depends on too. To use the outputs of an earlier run, re-run that run with `--from { $job }`
run-key-reused = that key belongs to run { $run }, for { $date }, of flow { $flow }
    .remedy = This request has another date, flow or options, so give it a key of its own
run-flow-locked = flow { $flow } is locked
    .remedy = A project admin can unlock it
run-too-many-unfinished = flow { $flow } has { $count } unfinished { $count ->
        [one] run
       *[other] runs
    }, which is the limit `jobs.unfinished_runs_per_flow`
    .explain = Runs arrive faster than they end. Cancel some, or raise that setting in dagferry.toml.
run-past-date-snapshot = { $date } is a past date, and { $obstacle }
    .remedy = Skip that job, or use `force` to run it all the same
run-snapshot-job = the writer of job { $job } uses the date and its reader does not, so it would put today's rows in an old partition
    .explain = The job copies its source as it is now. To load past dates, filter the reader by the date.
run-flow-has-no-date = it uses no scheduled-time variable, such as {"${biz.date}"}
    .explain = A run for a past date would do the same as a run for today. dagferry does not look into shell scripts, so pass the date as an argument.
run-time-parameter = `{ $key }` comes from the run's scheduled time and cannot be a parameter, since the run would be recorded for a date that it did not load
    .remedy = Remove the parameter and choose the run's date instead (`--date`)
run-bad-failure-action = `failure.action` is `{ $value }`
    .remedy = Use finish_currently_running, finish_all_possible or cancel_all
run-bad-job-threads = `flow.num.job.threads` is `{ $value }`
    .remedy = Use a positive whole number
run-preview-needs-folder = a preview needs a folder
    .explain = A dry run reads a project's folder or zip, not an uploaded version.
run-parameter-reads-secret = with these parameters, `{ $key }` reads a secret or a password, which needs the permission WRITE
    .explain = Such parameters could reveal a secret. Leave them out, or ask a user with WRITE to start the run.
run-parameter-changes-job = the parameter `{ $name }` changes what a job runs, in a project that has secrets or is trusted, which needs the permission WRITE
    .explain = Leave the parameter out, or ask a user with WRITE to start the run.
run-bad-note = give a note of 1 to { $max } characters that says why the failure is dismissed
    .explain = The run's page and the audit log keep the note.
run-nothing-to-dismiss = run { $run } has no failure to dismiss
    .explain = It did not fail, or its failure is fixed or dismissed already.
run-internal-error = a fault in dagferry
    .remedy = See the engine's log
run-restored-during-attempt = the home was restored from a backup taken during this attempt, so it may have run since
    .explain = Check the job's target, then run it again with `confirm`.
run-proxy-not-granted = `user.to.proxy` is { $user }, whom project { $project } may not run as
    .remedy = Add that proxy user on the project's permissions page, or set `jobs.proxy_users = "ignore"` in dagferry.toml
run-bad-wait-job = flow { $flow } has no job { $job }
    .remedy = Check `wait.job`
run-wait-timed-out = timed out after { $timeout } waiting for { $target } to succeed for { $date }
    .explain = The other flow has not loaded that date with matching parameters. Look at its dates, or raise this job's `timeout`.
run-unknown-executor = `executor={ $value }` names no executor
    .remedy = Write `executor=kubernetes` to run the job in a pod, or `executor=local` to run it on the server
run-no-cluster = it has `executor=kubernetes`, but this server has no cluster
    .remedy = Add [kubernetes] to dagferry.toml, or write `executor=local`
run-not-unreachable = job `{ $job }` of run { $run } is not out of reach
    .remedy = To stop a job that can be reached, kill it
run-not-backing-off = job `{ $job }` of run { $run } is not waiting for a retry
    .remedy = To try a job again that has failed, retry the run, or run it again
run-no-gate-to-accept = job `{ $job }` failed no gate in run { $run }
    .explain = Only a failure of `expect` or `sql.expect` can be accepted. Correct the cause of any other failure, and run the job again.

## Text

run-cancelled = the run was cancelled
run-job-killed = it was killed on request
run-job-stopped = it was stopped
run-other-job-failed = another job failed
run-job-failed = job { $job } failed
run-parent-not-succeeded = it depends on { $parent }, which is { $status }
run-condition-not-met = its condition is not met: { $condition }
run-condition-lacks-output = its condition is not met: { $condition } ({ $job } wrote no output `{ $key }`)
run-job-missed-sla = it missed its SLA
run-missed-sla = the run missed its SLA
run-waiting-resume = waiting for the run to be resumed
run-waiting-backoff = waiting until { $until } to try again
run-waiting-run-slot = waiting for one of the run's { $slots } slots
run-waiting-server-slot = waiting for one of the server's { $slots } slots
run-waiting-pool-slot = waiting for one of the { $slots } slots of pool { $pool }
run-waiting-earlier-run = waiting for run { $run } of the same flow
run-waiting-success = waiting for { $target } to succeed for { $date }
run-waiting-disk = waiting for free disk space
