-- What `rescan` needs to know of a chunk's scan, and the stretches that its next attempt is limited to.
alter table control.chunks
    add column unseen_fights jsonb,
    add column whole_boards integer,
    add column cards_digest text,
    add column weights_digest text,
    add column stretches jsonb;

create index chunks_with_unseen_fights on control.chunks (vod_id) where unseen_fights is not null;

alter table control.attempts add column is_of_stretches boolean not null default false;
