-- The trouble of a job that follows a log, from its first alert until it recovers. It outlasts the move to a new run.
CREATE TABLE follower_incidents (
    project_id INTEGER NOT NULL REFERENCES projects,
    flow       TEXT NOT NULL,
    job        TEXT NOT NULL,
    event      TEXT NOT NULL,  -- failure or lag
    alerts     INTEGER NOT NULL,
    alerted_at INTEGER NOT NULL,
    PRIMARY KEY (project_id, flow, job, event)
) STRICT, WITHOUT ROWID;
