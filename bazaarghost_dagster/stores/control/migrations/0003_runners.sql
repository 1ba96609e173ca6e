-- Chunks sent to Cloud Run as overflow, by UTC day. They are counted before they go, however they end.
create table control.overflow_days (
    day date primary key,
    chunks integer not null
);
