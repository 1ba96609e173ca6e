-- What visitors have asked for, until the operator decides.
create table control.requests (
    request_id bigint generated always as identity primary key,
    kind text not null,
    subject text not null,
    note text,
    asked_at timestamptz not null
);
create unique index on control.requests (kind, subject, md5(coalesce(note, '')));

alter table control.chunks add column must_audit boolean not null default false;  -- a visitor missed a fight in it
