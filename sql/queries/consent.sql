-- name: lock_participants(participants)
-- Withdrawals, landing and the writing of scores all take these locks first, in this order.
select id from participants where id = any (:participants::uuid[]) order by id for no key update;

-- name: participant_keys(participants, key_ids)
select id, key_id, data_key, identity
from participants
where id = any (:participants::uuid[]) or key_id = any (:key_ids::uuid[]);

-- name: enrol(id, key_id, data_key, identity)!
insert into participants (id, key_id, data_key, identity) values (:id, :key_id, :data_key, :identity);

-- name: update_details(id, identity, groups)!
update participants set identity = :identity, groups = groups || :groups::jsonb where id = :id;

-- name: grant_history(participant)
-- Oldest first, so the last of an actor's grants is the one in force.
select actor, occurred_at, scopes::text[], birth_date, form_version, posts_from, ends_at, online
from consent_events
where participant = :participant and action = 'grant'
order by occurred_at, id;

-- name: record_grant(participant, actor, occurred_at, scopes, birth_date, form_version, posts_from, ends_at, online)!
insert into consent_events (
    participant, actor, action, occurred_at, scopes, birth_date, form_version, posts_from, ends_at, online
) values (
    :participant, :actor, 'grant', :occurred_at, :scopes::scope[], :birth_date, :form_version,
    :posts_from, :ends_at, :online
);

-- name: gate(participants, posted, written, collecting)
-- For each post of an enrolled participant, what stands against each scope, or null.
with relevant as materialized (
    select * from permissions where participant = any (:participants::uuid[])
)
select
    position - 1 as position,
    jsonb_object_agg(scope, coalesce(refusal, case
        when :collecting and ended is not null then ended
        when not (covers @> posted_at and covers @> written_at) then 'outside the consented dates'
    end)) as refusals
from unnest(:participants::uuid[], :posted::timestamptz[], :written::timestamptz[])
    with ordinality as post (participant, posted_at, written_at, position)
join relevant using (participant)
group by position;

-- name: queued_posts(participant)
select id, participant, posted_at, written_at, scopes::text[]
from revisions
where participant = :participant and state in ('waiting', 'failed');

-- name: drop_unread(participant)!
-- The content of skipped posts is raw, so it goes as soon as any of it loses its consent.
delete from inbox using revisions
where revision = revisions.id and state = 'skipped'
    and (participant = :participant or :participant::uuid is null)
    and not exists (
        select from consented_revisions as allowed
        where (allowed.participant, allowed.id) = (revisions.participant, revisions.id)
    );

-- name: forget_revisions(revisions)
delete from revisions
where id = any (:revisions::bigint[]) and state in ('waiting', 'failed')
returning id;

-- name: register(participant)
select
    id, key_id, data_key, identity,
    coalesce(array_agg(scope::text order by scope) filter (where refusal is null), '{}') as scopes,
    coalesce(array_agg(scope::text order by scope) filter (
        where refusal = 'not allowed in this setting'
    ), '{}') as barred,
    min(refusal) filter (
        where refusal not in ('scope not granted', 'not allowed in this setting')
    ) as refusal,
    min(ended) as ended,
    min(lower(covers)) filter (where refusal is null) as posts_from,
    nullif(max(upper(covers)) filter (where refusal is null), 'infinity') as ends_at,
    min(of_age_at) as of_age_at,
    min(erase_at) as erase_at
from participants
join permissions on permissions.participant = id
left join erasures_due on erasures_due.participant = id
where id = :participant or :participant::uuid is null
group by id;
