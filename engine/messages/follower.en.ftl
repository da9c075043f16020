## Problems

follower-lags = table { $table } is { $lag } behind its source, and the limit is { $limit }
    .explain = The source changes faster than the job can apply, or the job waits for a database. Look at its log. The key `datax.follow.maxLag` sets the limit.
follower-not-a-sync = job { $job } is not a sync job, so it has no positions
    .explain = Only a job of the type `datax` with an `incremental` reader has positions.
follower-suspended = stopped while its positions are changed
    .explain = A user has set or reset the job's positions. It starts again by itself.

## Text

follower-alert-failed = follower { $job } of { $flow } has failed
follower-alert-lags = follower { $job } of { $flow } is behind its source
follower-alert-recovered = follower { $job } of { $flow } has recovered
follower-audit-suspended = Suspended job { $job } in run { $run } of flow { $flow }
follower-audit-set = Set the position of table { $table } in job { $job } of flow { $flow } to { $position }
follower-audit-kept = Accepted the changes to job { $job } of flow { $flow } for table { $table }
follower-audit-reset = Reset the position of table { $table } in job { $job } of flow { $flow }
