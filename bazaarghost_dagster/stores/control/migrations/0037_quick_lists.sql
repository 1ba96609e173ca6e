create index on control.chunks (scanned_at) where scanned_at is not null;
create index on control.chunks (vod_id) where state = 'failed' or failures > 0;
