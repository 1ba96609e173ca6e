-- For `retry`, and for housekeeping, which looks for undecodable videos twice a minute.
create index on control.chunks (vod_id) where error_kind is not null;
