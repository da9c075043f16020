## Page layout

language-name = English
tagline = Flows and data loads that are neither lost nor repeated.
skip-to-content = Skip to the content
sections = Sections
breadcrumbs = Breadcrumbs
theme-system = Follow the system's colours
theme-dark = Switch to dark
theme-light = Switch to light
offline = The server is not answering, so this page may be out of date. Trying again…
unreachable = The server did not answer. It is safe to try again: nothing is done twice.
reachable = The server is answering again. Press the button once more; nothing is done twice.
done-saved = Saved.
done-removed = Removed.
done-dismissed = Dismissed.
done-password = Password changed. Your other sessions have ended.
done-uploaded = Uploaded. New runs use this version.
done-rolled-back = Done. New runs use that version.

## Common words

actions = Actions
add = Add
add-row = Add a row
all = All
cancel = Cancel
change = Change
changed = Changed
create = Create
created = Created
description = Description
download = Download
download-all = Download all
duration = Duration
earlier = Earlier
later = Later
edit = Edit
file = File
filter = Filter
first-page = First page
next-page = Next page
key = Key
value = Value
name = Name
no-match = Nothing matches
no-match-advice = Try fewer words, or clear the filters.
pause = Pause
resume = Resume
progress = Progress
reason = Reason
remove = Remove
removed = Removed
remove-question = Remove { $name }?
save = Save
search = Search
see-all = See all
started = Started
status = Status
time = Time
type = Type
unfinished = Unfinished

## Time

milliseconds = { $amount } ms
seconds = { $amount } s
minutes-seconds = { $large } min { $small } s
hours-minutes = { $large } h { $small } min
days-hours = { $large } d { $small } h
month-1 = Jan
month-2 = Feb
month-3 = Mar
month-4 = Apr
month-5 = May
month-6 = Jun
month-7 = Jul
month-8 = Aug
month-9 = Sep
month-10 = Oct
month-11 = Nov
month-12 = Dec
weekday-1 = Monday
weekday-2 = Tuesday
weekday-3 = Wednesday
weekday-4 = Thursday
weekday-5 = Friday
weekday-6 = Saturday
weekday-7 = Sunday

## Statuses

status-ready = Not started
status-pending = Not started
status-disabled = Disabled
status-preparing = Waiting
status-queued = Queued
status-running = Running
status-paused = Paused
status-failed-finishing = Failed, finishing
status-killing = Being killed
status-succeeded = Succeeded
status-failed-succeeded = Failure ignored
status-skipped = Skipped
status-failed = Failed
status-killed = Killed
status-cancelled = Cancelled
status-loaded = Loaded
status-partial = Partial
status-failing = Failing
status-mended = Fixed
source = Trigger
source-manual = Manual
source-schedule = Schedule
source-backfill = Backfill
source-rerun = Re-run

## Errors

not-found = Not found
not-allowed = Not allowed
not-done = That did not work
server-failed = The server failed
back-home = Go to the home page
rejected = Nothing was changed. Fix { $count ->
    [one] this error
   *[other] these { $count } errors
} first.
file-error = Error
file-warning = Warning

## Logging in, users and tokens

log-in = Log in
log-out = Log out
first-login = First time here? The user is admin, and the password is in the file initial-admin-password in the server's home folder.
user = User
users = Users
users-intro = A new user has no permissions until you give them a role, or permissions in a project.
user-name = User name
password = Password
account = Your account
change-password = Change your password
current-password = Current password
new-password = New password
repeat-password = Repeat the password
keep-password = Leave it empty to keep the current password.
new-user = New user
remove-user = Remove the user
remove-user-question = Remove { $name }, with their tokens and permissions?{ $count ->
    [0] {""}
    [one] {" "}One schedule will still run as this user.
   *[other] {" "}{ $count } schedules will still run as this user.
}
own-schedules = Schedules that run in this user's name
roles = Roles
roles-help = A role applies to every project.
roles-and-groups = Roles and groups
new-role = New role
group = Group
groups = Groups
members = Members
comma-list = Separate names with commas.
no-groups = No groups yet
no-groups-advice = To create a group, enter its name on a user's page.
own-proxies-help = The Unix users that this user may grant to their projects.
tokens = API tokens
new-token = New token
no-tokens = No tokens
no-tokens-advice = A token lets a script use the API with this user's rights, and without their password.
copy-token = Copy the token now. It will not be shown again.
label = Label
valid-days = Valid for (days)
expires = Expires
revoke = Revoke
permissions = Permissions
permission-admin = Admin
permission-read = Read
permission-write = Write
permission-execute = Execute
permission-schedule = Schedule
permission-metrics = Metrics
permission-createprojects = Create projects

## Home

home = Home
failing = Failing
failing-help = Failed runs stay here until they are fixed or dismissed
failures-of-flow = { $count } failures in total
dismiss = Dismiss
dismiss-failure = Dismiss the failure
dismiss-help = This removes it from the list of failures. It does not load { $date }.
dismiss-note = Why? The audit log keeps this note.
dismiss-earlier = Also dismiss this flow's older failures with the same parameters
late = Late
running = Running
due-next = Due next
nothing-failing = Nothing is failing.
nothing-late = Nothing is late.
nothing-running = Nothing is running.
missed-sla = has missed its SLA
slower-than-usual = has taken { $time }; usually { $usual }
catching-up = Catching up: { $count } remaining
last-tick-lost = Its last scheduled time did not run
no-job-can-start = No job can start.
latest-runs = Latest runs
go-to-projects = Go to projects

## Projects

project = Project
projects = Projects
projects-intro = A project contains the flows from one zip, as in Azkaban.
your-projects = Projects that you can see
no-projects = No projects yet
no-projects-advice = Create a project and upload an Azkaban zip, or ask an administrator for access to one.
new-project = New project
project-name-help = A letter, then letters, digits, _ and -.
last-run-of-each-flow = Last run of each flow
last-started = Last started
never-run = Never run
no-flows = No flows yet
no-flows-advice = Upload a zip of .job or .flow files. To try one, zip the folder that “dagferry init” writes.
upload = Upload
drop-zip = Drop a zip here, or choose one
drop-zip-help = It is checked first. If it has errors, the current version stays in use.
warning-count = { $count ->
    [one] 1 warning
   *[other] { $count } warnings
}
version = Version
versions = Versions
no-versions = Nothing was uploaded yet
uploaded = Uploaded
in-force = Current
roll-back = Use this version
roll-back-question = Use version { $version }, as it was uploaded, for all new runs? Job edits are discarded.
changes-between = Changes from v{ $old } to v{ $new }
no-changes = The files are the same.
compare = Compare
compare-with = Compare with
all-files = All files
show-diff = Show its changes
no-changed-lines = No line differs. The file is empty, or only its line endings or encoding changed.
diff-cut = The rest is not shown, because the page is full.
diff-binary = This file is not text.
diff-too-large = This file is larger than { $size }. To compare it, download both versions.
diff-masked = Passwords are masked. If only a password changed, its two lines look the same.
diff-needs-write = To see the changed lines, you need the Write permission.
file-added = Added
file-changed = Changed
file-removed = Removed
permissions-help = A user with Write and Execute can run any code on this server.
grant = Grant
grant-to = Grant to
proxy-users = Proxy users
proxy-users-help = The Unix users that this project's jobs can run as, with user.to.proxy.
unix-user = Unix user
secrets = Secrets
no-secrets = No secrets yet
no-secrets-advice = Keep passwords here, and write ${"{"}secret:NAME{"}"} in flows and sync jobs.
set-secret = Add or replace a secret
secret-help = It may have several lines. It is stored encrypted, masked in logs, and never shown again.
use-as = Use it as
audit = Audit log
audit-backfill = Backfill
audit-created = Creation
audit-deleted = Deletion
audit-description = Description
audit-dismissed = Dismissed failure
audit-flow-lock = Lock
audit-group-permission = Group permission
audit-property-override = Job edit
audit-proxy-user = Proxy user
audit-rolled-back = Roll-back
audit-run-control = Run control
audit-schedule = Schedule
audit-secret = Secret
audit-trust = Trust
audit-uploaded = Upload
audit-user-permission = User permission
settings = Settings
confinement = Confinement
confined = Confined
confined-help = Its jobs cannot reach the server's files or other projects, and cannot use sudo. An administrator of the server can mark it as trusted.
not-confined = Not confined
not-confined-help = This host cannot confine jobs. If users other than administrators can write to this project, its jobs need a proxy user, or the project must be trusted.
trusted = Trusted
trusted-help = Its jobs are not confined. They can use sudo, and can read and change everything that the server can.
trust = Mark as trusted
trust-question = Anyone who can write to this project could then read every secret and become an administrator. Trust it?
remove-trust = Remove trust
delete-project = Delete the project
delete-project-help = Its schedules are removed. Past runs and loaded data are kept.
project-deleted = This project was deleted. Its past runs can be read, but not run again.

## Flows

flow = Flow
flows = Flows
job = Job
jobs = Jobs
job-count = { $count ->
    [one] 1 job
   *[other] { $count } jobs
}
graph = Graph
graph-too-large = There are too many jobs to draw. Use the list of jobs.
find-job = Find a job
zoom-in = Zoom in
zoom-out = Zoom out
zoom-fit = Fit to view
fold = Collapse { $name }
unfold = Expand { $name }
lock = Lock
unlock = Unlock
locked = Locked
lock-question = A locked flow cannot run, not even on a schedule. Lock it?
flow-locked = This flow is locked. It cannot run until an administrator of the project unlocks it.
last-run = Last run
by-date = By date
whole-flow = Whole flow
missing = No run
run-this-date = Run for { $date }
gaps = { $count ->
    [one] One of these dates is
   *[other] { $count } of these dates are
} failing, partial or never run.
backfill-gaps = Backfill
durations = Durations
durations-help = A bar for each run, by business date
depends-on = Depends on
needed-by = Needed by
defined-in = Defined in
condition = Condition
properties = Properties
properties-help = Before a run's parameters and the outputs of other jobs are added
comes-from = Source
inherited = Inherited
edited = Edited here
edit-properties = Edit the properties
own-properties = This job's own properties
drop-edits = Discard edits
edit-help = Edits apply to new runs, until the next upload or roll-back.

## Starting runs

run-verb = Run
run-flow = Run the flow
run-now = Run now
biz-date = Business date
biz-date-help = Jobs see it as ${"{"}biz.date{"}"}.
force-run = Run even if a job would load today's rows into a past date (force)
confirm-repeat = I have checked the target of the failed job, and running it again will not duplicate rows (confirm)
parameters = Parameters
on-failure = If a job fails
on-failure-default = Use the flow's setting
on-failure-finish-current = Finish the running jobs, start no more
on-failure-finish-possible = Run all jobs that do not depend on it
on-failure-cancel-all = Kill all jobs immediately
concurrency = If the flow is already running
concurrency-queue = Wait for the earlier runs to end
concurrency-skip = Do not run
concurrency-concurrent = Run at the same time
concurrency-same-job = Pipeline: wait for the same job
concurrency-job-and-children = Pipeline: wait for the job and its children
concurrency-whole-run = Pipeline: wait for the whole run
more-options = Limits and mail
jobs-at-once = Parallel jobs
priority = Priority
after-previous-date = Start only after the previous date is loaded
failure-mail = Mail on failure
success-mail = Mail on success
as-in-flow = Use the flow's setting
on-first-failure = Also alert when the first job fails
sla = Deadlines (SLA)
sla-rules = SLA rules
sla-within = time limit, such as 90m
sla-expect = Expectation
sla-expect-success = must succeed
sla-expect-finish = must end
sla-action = Otherwise
sla-action-alert = or else alert
sla-action-kill = or else kill
sla-action-both = or else alert and kill
sla-mail = Mail when a deadline is missed
click-switches = A click on the graph disables or enables
reach-job = that job
reach-parents = that job and its parents
reach-children = that job and its children
reach-ancestors = that job and all upstream jobs
reach-descendants = that job and all downstream jobs
all-on = Enable all
all-off = Disable all
jobs-off = Disabled jobs

## Runs

history = History
run = Run
runs = Runs
run-number = Run #{ $id }
no-runs = No runs yet
no-runs-advice = Open a flow and press Run, or give it a schedule.
kill = Kill
kill-question = Kill this run and its running jobs?
pod = Pod
pod-node = Node
declare-ended = It has ended
declare-ended-question = Are you sure that this pod no longer runs? If it does, the job and its retry will run at the same time.
kill-job = Kill the job
kill-job-question = Kill this job? It counts as failed, and is not retried.
retry-failed = Retry failed jobs
run-again = Run all jobs again
run-again-as = This run was repeated as run #{ $run }. Continue there.
mended-by = Run #{ $run } fixed this run.
is-failing = This run stays on the list of failures until it is fixed or dismissed.
dismissed-by = { $name } dismissed this failure: { $text }
date-lacks = { $date } is not loaded. These jobs still have to succeed: { $name }
left-out-by-conditions = These jobs did not run, because a condition was not met: { $name }
may-double = { $name } may have done part of its work, so rows could be doubled if it runs again. Check its target first.
outdated-jobs = { $name } was edited or uploaded again after this run began. A retry runs the old definition.
retry-question = Retry anyway?
retry-despite-risk = Retry, although rows could be doubled
rerun-with-change = Re-run with the change
rerun-heading = Run again
rerun-help = Starts a new run for { $date }, with the same options and the project's current version. Other jobs keep their results.
will-run = { $count ->
    [0] No job will run.
    [one] This job will run:
   *[other] These { $count } jobs will run:
}
will-skip = { $name } is skipped in this run, and counts as done.
will-accept = Let { $name } pass the gates that it failed, this once. Its other gates still apply.
permanent-failure = The failure of { $name } will not go away by itself. Correct the data or the job first.
accept-load = Accept this once
waits-for-retry = { $name } has failed, and is waiting for its next retry.
retry-now = Retry now
will-stop-run = The run has not ended. It is killed first, with the jobs that are running.
would-misdate = { $name } reads its source as it is now, so it would load today's rows into this past date.
dirty-count = { $count } dirty
rerun-from-here = Run again from here
rerun-without = Skip it and continue
job-failed = The job failed.
job-was-killed = The job was killed.
job-did-not-run = The job did not run.
whole-log = Full log
more-failures = { $count ->
    [one] One more job has
   *[other] { $count } more jobs have
} failed. Click a job in the timeline to see why.
close = Close
job-figures = The job's figures
job-details = Full log and details
row-count = { $count ->
    [one] 1 row
   *[other] { $rows } rows
}
of-rows-read = of { $rows } read
timeline = Timeline
critical-path = Critical path
rows-left-out = { $count } more jobs are not listed.
kept-from = Done in run #{ $run }
attempts = Attempts
attempt-number = Attempt { $count }
waiting-backoff = Trying again in { $time }

## Logs and sync jobs

log = Log
log-empty = Nothing has been logged.
log-start = Start
log-earlier = Earlier
log-later = Later
log-end = End
log-problems = Warnings and errors
level-warn = WARN
level-error = ERROR
search-log = Search the whole log
match-count = { $count ->
    [one] 1 line matches.
   *[other] { $count } lines match.
}
first-matches = The first { $count } lines that match.
line = Line { $number }
transfer = Data transfer
rows-read = Rows read
rows-written = Rows written
rows-per-second = Rows per second
speed = Speed
bottleneck = Bottleneck
speed-limit = Speed limit
guarantee = Guarantee
comparison = Comparison
tasks-done = { $done } of { $all } tasks
transfer-warning = Warning
dirty-rows = Dirty rows
dirty-by-reason = Dirty rows by reason
counted-in-first = (among the first { $rows })
for-example = such as
other-reasons = Other reasons
first-rows = The first { $count } rows are shown.
row = Row
positions = Incremental positions
source-table = Source table
target = Target
loaded-up-to = Position
positions-note = Times are in the source's time zone. A position stays behind to allow for late commits; a target table also has the later rows.
newest-in-source = Newest in the source
lag = Lag
lag-ids = { $count ->
    [one] 1 id
   *[other] { $count } ids
}
lag-log = { $size } of log
first-load = First load
table-stopped = Stopped
retained-log = { $size } of log kept
change-positions = Change positions
position-table-help = Leave it empty for all tables.
position-help = The rows up to here count as copied. Leave it empty to keep the saved position and accept changes to the job.
set-position = Set
reset-positions = Reset
reset-positions-question = Forget the positions, and copy every row again?
positions-unreadable = The positions cannot be read

## Schedules

schedules = Schedules
schedules-intro = Every scheduled time is recorded as run, skipped or missed, with the reason.
schedule-verb = Schedule
schedule-number = Schedule #{ $id }
set-schedule = Schedule the flow
no-schedules = No schedules here
no-schedules-advice = To run a flow automatically, open it and press Schedule.
remove-schedule-question = Remove this schedule? Its past runs stay.
timing = Timing
timing-fixed = This was set by the flow's trigger or through the API. Change it there.
declared = From the flow's trigger
cron = Cron expression
cron-help = Quartz (second, minute, hour, day, month, weekday), or a Unix line of five fields.
zone = Time zone
next-time = Next time
next-times = The next times
ends-at = Ends (optional)
schedule-ended = Ended
owner = Runs as
owner-removed = The user { $name } was removed, but this schedule still runs as that user. Edit and save it to become its owner, or remove it.
schedule-removed = This schedule was removed:
ends = Ends
timing-every = every { $period } from { $time }
timing-once = once at { $time }
catchup = After downtime
catchup-default = Automatic, based on the flow
catchup-all = Run every missed time
catchup-latest = Run only the latest
catchup-none = Run none of them
schedule-cannot-start = This schedule cannot start its runs.
no-past-dates = This flow cannot load a past date.
last-tick = Last scheduled time
ticks = Scheduled times
ticks-help = Newest first
no-ticks = No scheduled time has passed yet
no-ticks-advice = Each scheduled time will be listed here, with its run.
scheduled-time = Scheduled time
tick-waiting = Waiting
tick-run = Run
tick-skipped = Skipped
tick-missed = Missed
tick-failed = Could not start

## Backfills

backfill = Backfill
backfills = Backfills
backfills-intro = A backfill runs a flow once for each business date in a range.
backfill-number = Backfill #{ $id }
no-backfills = No backfills here
no-backfills-advice = Open a flow and press Backfill. Its tab “By date” shows which dates need one.
start-backfill = Start the backfill
backfill-again = Backfill these dates again
cancel-backfill = Cancel the backfill
cancel-backfill-question = Cancel this backfill?
backfill-held = The backfill paused automatically.
first-date = First date
last-date = Last date
dates-at-once = Parallel dates
only-missing = Only the dates that are not loaded with these parameters
force-backfill = Run even if the flow cannot load a past date, or old runs were deleted (force)

## Data sources

data-sources = Data sources
data-sources-intro = Named connections to databases. A job gives only the name, so one project runs in test and in production.
no-data-sources = No data sources here
no-data-sources-advice = An administrator adds one and grants it to projects. Jobs use it as "datasource": "NAME" or sql.datasource=NAME.
new-data-source = New data source
change-data-source = Change the data source
data-source-url = URL
no-password = No password
data-source-password-help = It is stored encrypted, and never shown again.
data-source-keep-password = Leave it empty to keep the password. If the URL or the user changes, enter it again.
granted-projects = Projects that may use it
not-granted = Granted to no project
test-connection = Test
done-connected = Connected. The database accepted the login.
remove-data-source-question = Remove { $name }? Jobs that use it will fail.
recent-changes = Recent changes
audit-data-source = Data source

## Tables

tables = Tables
tables-intro = What your jobs read and write, and how fresh it is. A table appears here once a job that uses it has succeeded.
tables-and-folders = Tables and folders
no-tables = No tables yet
no-tables-advice = Run a sync job, or a SQL or Hive script. Other jobs can name their tables in the keys reads and writes.
tables-unknown = Jobs with unknown tables
tables-partly-unknown = Partly unknown
tables-unknown-help = Some SQL could not be parsed, or calls a procedure, so its tables are unknown. A job can name them in the keys reads and writes.
table-newest-date = Newest date
table-last-load = Last load
table-partition = Partition
table-rows = Rows
table-row-count = Rows: { $rows }
table-rows-not-counted = Loaded; the rows were not counted
table-rows-by-date = Rows by date
table-rows-help = Rows written by the last load of each job and partition.
table-loaded = Loaded
table-not-loaded = Not loaded
table-missing-dates = { $count ->
    [one] One of these dates is not loaded
   *[other] { $count } of these dates are not loaded
}
table-no-loads-here = It has no loads in these dates.
table-never-loaded = No job that you may see has loaded it.
table-writers = Written by
table-readers = Read by
table-no-writers = No job that you may see writes it.
table-no-readers = No job that you may see reads it.
lineage = Lineage
lineage-cut-short = The lineage goes on beyond these tables. Open one of them to see more.
find-table = Find a table
downstream = Run downstream again
downstream-intro = Runs the jobs that read this table, the jobs after them, and so on from what they write. If a step fails, the steps that need it are cancelled.
downstream-show = Show the steps
downstream-step = Step
downstream-after = After
downstream-appends = A job that only appends rows will add them a second time.
downstream-refused = If it is refused
downstream-force = Run although a job would put today's rows into a past date
downstream-confirm = Run although a failed attempt may have done part of its work
downstream-start = Run for { $date }
downstream-forbidden = To start these runs, you need the permission EXECUTE in each of their projects.
done-downstream = The runs were submitted. Each starts when those before it have succeeded.

## Pools

pools = Pools
pools-intro = A pool limits how many jobs run at once across all flows, to protect a source database.
no-pools = No pools here
no-pools-advice = An administrator adds a pool, and jobs join it with the property pool=NAME.
new-pool = New pool
change-pool = Change the pool
slots = Slots
slots-help = With 0, its jobs wait.
slots-in-use = Slots in use
