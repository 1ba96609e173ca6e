-- Sensors now read what is due from the state itself, and Dagster's queue is the only one.
drop table control.job_requests;

-- `look_at` is now when a look at the channel was last called for, and `listed_at` when one was last begun.
alter table control.streamers add column listed_at timestamptz;

alter table control.unpublished
    add column modeled_revision bigint,  -- the revision that is in `matchups`, and that the SQL tests have seen
    add column held_by text;  -- a SQL test that the VOD fails
