-- One row per video, with its streamer, its availability and whether the public may see it.
select
    vods.*,
    streamers.login,
    streamers.display_name,
    streamers.avatar_url,
    expiry(vods.expires, vods.started_at, streamers.retention_days, checks.confirmed_at) as expires_at,
    coalesce(checks.availability, 'unknown') as availability,
    checks.reason as availability_reason,
    checks.checked_at,
    coalesce(checks.last_check_failed, false) as last_check_failed,
    checks.confirmed_at,
    checks.unavailable_since,
    -- A withheld video's address may hold a secret, and a local path is nobody else's business.
    if(withheld.vod_id is null, nullif(regexp_extract(coalesce(addresses.url, vods.source), '(?i)^https?://[^#]+'), ''), null)
        as public_url,
    coalesce(streamers.is_hidden or withheld.reason = 'hidden', false) as is_hidden,
    vods.platform <> 'file'
        and not coalesce(streamers.is_hidden, false)
        and withheld.vod_id is null
        and case coalesce(checks.availability, 'unknown')
            when 'available' then true
            when 'unknown' then (select show_unconfirmed from operator.settings)
            else false
        end as is_public
from stg_vods as vods
left join stg_streamers as streamers using (streamer_id)
left join stg_availability as checks using (vod_id)
left join operator.withheld_videos as withheld using (vod_id)
left join operator.public_addresses as addresses using (vod_id)
