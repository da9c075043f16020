## Text

audit-project-created = Created the project
audit-project-deleted = Deleted the project
audit-description-changed = Changed the description to: { $description }
audit-project-trusted = Marked the project as trusted
audit-project-confined = Confined the project again
audit-uploaded = Uploaded { $file } as version { $version }
audit-rolled-back = Put version { $version } in force
audit-job-edited = Edited job { $job } of flow { $flow }
audit-job-edits-dropped = Dropped the edits of job { $job } of flow { $flow }
audit-flow-locked = Locked flow { $flow }
audit-flow-unlocked = Unlocked flow { $flow }
audit-granted = Gave { $kind ->
        [group] group
       *[user] user
    } { $name } { $permissions }
audit-grant-removed = Removed the permissions of { $kind ->
        [group] group
       *[user] user
    } { $name }
audit-proxy-added = Added proxy user { $name }
audit-proxy-removed = Removed proxy user { $name }
audit-data-source-set = Pointed data source { $name } at { $url }
audit-data-source-set-with-user = Pointed data source { $name } at { $url }, as user { $user }
audit-data-source-password = Changed the password of data source { $name }
audit-data-source-described = Changed the description of data source { $name } to: { $description }
audit-data-source-removed = Removed data source { $name }
audit-data-source-granted = Granted data source { $name } to project { $project }
audit-data-source-revoked = Revoked data source { $name } from project { $project }
audit-secret-set = Set secret { $name }
audit-secret-removed = Removed secret { $name }
audit-run-cancelled = Cancelled run { $run } of flow { $flow }
audit-run-paused = Paused run { $run } of flow { $flow }
audit-run-resumed = Resumed run { $run } of flow { $flow }
audit-job-killed = Killed job { $job } of run { $run } of flow { $flow }
audit-job-declared-ended = Declared that job { $job } of run { $run } of flow { $flow } has ended
audit-run-retried = Retried the failed jobs of run { $run } of flow { $flow }
audit-run-retry-confirmed = Confirmed a retry of the failed jobs of run { $run } of flow { $flow }
audit-failure-dismissed = Dismissed the failure of run { $run } of flow { $flow } for { $date }: { $note }
audit-failures-dismissed = Dismissed { $count } { $count ->
        [one] failure
       *[other] failures
    } of flow { $flow }, up to run { $run }: { $note }
audit-dismissed-at-upgrade = More than 14 days old at the upgrade
audit-backfill-started = Started backfill { $id } of flow { $flow }, from { $first_date } to { $last_date }
audit-backfill-controlled = { $control ->
        [pause] Paused
        [resume] Resumed
       *[cancel] Cancelled
    } backfill { $id } of flow { $flow }
audit-schedule = { $change ->
        [created] Made
        [paused] Paused
        [resumed] Resumed
        [removed] Removed
        [made_trigger] Made a trigger of
       *[changed] Changed
    } schedule { $id } of flow { $flow }: { $timing } in { $zone }
audit-job-retried-now = Ended the wait before the retry of job { $job } in run { $run } of flow { $flow }
audit-gates-accepted = Accepted { $gates } for job { $job } in run { $run } of flow { $flow }
