-- One row per matchup that nobody has had hidden: hidden players, streamers and videos are left out.
-- Unlike `searchable_matchups` it keeps archived videos and local files, so check `is_public` before sharing a row.
-- A held name is no player's, so its fight has none here.
select
    matchups.* replace (
        if(exists (
            from operator.held_names as held
            where held.vod_id = matchups.vod_id and hold_takes(name, state, is_corrected, held_name)
        ), null, name) as name
    ),
    stg_vods.streamer_id
from matchups
inner join stg_vods using (vod_id)
anti join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
anti join operator.hidden_streamers using (streamer_id)
where vod_id not in (select vod_id from operator.withheld_videos where reason = 'hidden')
