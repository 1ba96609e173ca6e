-- What the search database last gave as the VOD's digest and number of matchups, if that agreed with the lake.
alter table control.seen_matchups add column summary text;
