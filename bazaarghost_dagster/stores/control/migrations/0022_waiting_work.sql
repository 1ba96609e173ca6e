-- What the operator has asked for and the daemon has yet to do, and how it went.
create table control.waiting_work (
    kind text not null check (kind in ('job', 'video', 'preview', 'event')),
    subject text not null,
    details jsonb not null default '{}',
    requested_at timestamptz not null default now(),
    not_before timestamptz default now(),  -- null once nothing is left to do
    problem text,
    primary key (kind, subject)
);

insert into control.waiting_work
select 'video', source,
    jsonb_build_object('vod_id', vod_id, 'start_second', start_second, 'has_worked', state = 'cataloged'),
    requested_at, case when state = 'waiting' or is_growing then not_before end, problem
from control.backfills;
drop table control.backfills;

with asked as (delete from control.facts where starts_with(key, 'job_requested:') returning *)
insert into control.waiting_work (kind, subject, requested_at) select 'job', split_part(key, ':', 2), noted_at from asked;

-- Reports and requests share a table. A report's subject is a matchup of `vod_id`, and its note is the suggestion.
alter table control.reports
    add column kind text, add column subject text, add column note text, alter vod_id drop not null;
update control.reports
set kind = case when suggested_name is null then 'wrong_result' else 'wrong_name' end,
    subject = vod_id || '-' || slot, note = coalesce(suggested_name, suggested_winner);
alter table control.reports
    drop column slot, drop column suggested_name, drop column suggested_winner,
    alter kind set not null, alter subject set not null;
create unique index on control.reports (kind, subject, md5(coalesce(note, ''))) where state = 'open';

-- Past every number in use, so that a button on a page that was left open cannot mean another request.
select setval('control.reports_report_id_seq', greatest(
    nextval('control.reports_report_id_seq'), (select max(report_id) from control.reports), max(request_id)
))
from control.requests having count(*) > 0;
insert into control.reports (kind, subject, note, reported_at)
select kind, subject, note, asked_at from control.requests order by request_id;
drop table control.requests;

-- A stream's last chunk reaches past its end.
create or replace view ops.totals as
select count(*) filter (where state = 'done') as chunks_done,
    count(*) filter (where state <> 'pending' and is_failing) as chunks_failed,
    coalesce(sum(matchups), 0) as matchups,
    coalesce(
        sum(greatest(least(end_second, recorded_seconds) - start_second, 0)) filter (where scanned_at is not null), 0
    )::float / 3600 as video_hours,
    (select count(*) from control.vods where parked_at is not null) as vods_parked,
    (select count(*) from control.streamers where vetted_at is not null) as streamers_vetted,
    (select count(*) from control.streamers where live_stream_id is not null) as streamers_live,
    (select count(*) from control.reports where state = 'open' and vod_id is not null) as reports_open
from ops.chunks join (select vod_id, recorded_seconds from control.vods) as lengths using (vod_id);
