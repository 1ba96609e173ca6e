-- A restore keeps the corrections of a video that its backup lacks. They hold again once that is scanned.
alter table control.corrections drop constraint corrections_vod_id_fkey;
