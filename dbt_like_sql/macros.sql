-- Rules that the models share with each other and with the pipeline's own queries.

-- The search database's `search.name_key`: names that a search takes for look-alikes share it.
create macro name_key(name) as replace(replace(translate(lower(name), '01i5_.- ', 'olls'), 'm', 'rn'), 'w', 'vv');

-- What a search for the player would find: their name, a look-alike, or its start where the end was covered.
-- Comparing the first two letters keeps one letter from matching, and lets a join use a hash table.
create macro could_be_player(name, state, player) as
    name_key(name)[:2] = name_key(player)[:2]
    and (name_key(name) = name_key(player) or state = 'partial' and starts_with(name_key(player), name_key(name)));

-- Whether the plate may really spell another name. A corrected reading is complete and certain, so never doubtful.
create macro is_doubtful(state, confidence) as state <> 'complete' or confidence < 0.9;

-- An exact hide takes the name in any case, and of all else that could be the player only the doubtful readings.
create macro hide_takes(name, state, confidence, player, is_exact) as
    could_be_player(name, state, player) and (not is_exact or lower(name) = player or is_doubtful(state, confidence));

-- A held name takes its look-alikes and covered starts too, but no name that the operator has given.
create macro hold_takes(name, state, is_corrected, held_name) as
    not is_corrected and could_be_player(name, state, held_name);

-- Helix does not tell who has Prime or Turbo, so a VOD that outlives its channel's retention is given their 60 days.
create macro expiry(expires, started_at, retention_days, confirmed_at) as
    case when expires then
        started_at + to_days(list_min([
            days for days in [retention_days, 60] if coalesce(confirmed_at <= started_at + to_days(days + 1), true)
        ]))
    end;

-- The end of a link that plays from this second. base/links.py has each platform's format.
create macro format_second(time_format, second) as
    format(coalesce(time_format, '#t={0}'), second, second // 3600, second // 60 % 60, second % 60);

-- When too few of the clock's fights are found. A fall ends at a safer share, or when nothing more is scanned.
create macro is_current(scanned_at) as coalesce(scanned_at > now() - interval 14 days, false);
create macro has_fallen(found, fights, scanned_at) as
    found < 0.8 * fights and fights - found >= 5 and is_current(scanned_at);
create macro has_recovered(found, fights, scanned_at) as
    found >= 0.85 * fights or fights - found < 4 or not is_current(scanned_at);
