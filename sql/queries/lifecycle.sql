-- name: name_operator(operator)!
select set_config('firstlight.operator', :operator, false);

-- name: audit(action, participant, detail)!
insert into audit_log (action, participant, detail) values (:action, :participant, :detail);

-- name: next_moment(participant)$
-- Never before an event on record: east of UTC, today's date can lie in the future.
select greatest(clock_timestamp(), max(occurred_at)) from consent_events where participant = :participant;

-- name: ledger_is_applied(mark)$
select exists (select from ledger_marks where mark = :mark);

-- name: mark_ledger(mark)!
insert into ledger_marks values (:mark) on conflict do nothing;

-- name: note_ledger(entries)
-- Gives those that were new.
with noted as (
    insert into ledger select * from json_populate_recordset(null::ledger, :entries)
    on conflict do nothing
    returning *
)
select id, at, kind, participant, post from noted order by at;

-- name: ledger_entries(known)
select id, at, kind, participant, actor, scopes::text[], key_id, post
from ledger
where id not in (select unnest(:known::uuid[]))
order by at;

-- name: apply_ledger_to_consent(participant)!
insert into consent_events (participant, actor, action, scopes, occurred_at, ledger_entry)
select participant, actor, kind, scopes, at, ledger.id
from ledger
join participants on participants.id = participant
where participant = :participant and kind in ('withdraw', 'stop', 'complete')
on conflict (ledger_entry) do nothing;

-- name: erase_participant(participant, at)$
-- Unless they have since consented anew. Gives the number of their posts, or null.
with erased as (
    delete from participants
    where id = :participant and not exists (
        select from consent_events
        where participant = :participant and action = 'grant' and occurred_at > :at
    )
    returning id
)
select (select count(*) from revisions where participant = erased.id) from erased;

-- name: erase_posts(posts)$
with unwatched as (delete from reddit_items where post = any (:posts::uuid[])),
erased as (
    -- With any later post that came under the same id, and so shares all but its last bytes.
    delete from revisions using unnest(:posts::uuid[]) as named, left(named::text, 28) as start
    where post between (start || '00000000')::uuid and (start || 'ffffffff')::uuid
    returning id
)
select count(*) from erased;

-- name: last_on_ledger(participant)
select kind, max(at) as at from ledger where participant = :participant group by kind;

-- name: erased_keys(key_ids)
select key_id from ledger where key_id = any (:key_ids::uuid[]);

-- name: deleted_posts(posts)
select post from ledger where post = any (:posts::uuid[]);

-- name: revision_ids(participant)$
select coalesce(array_agg(id), '{}') from revisions where participant = :participant;

-- name: due_for_erasure()
select participant from erasures_due where erase_at <= now();

-- name: erase_withdrawn_posts()$
-- Those that used a scope whose withdrawal is past its grace, and that no newer consent covers.
with lapsed as (
    select participant, scope, covers
    from permissions cross join deployment
    where withdrawn_at + make_interval(days => grace_days) <= now() and participant in (
        select participant from consent_events where action = 'withdraw'
    )
), unexplained as (
    delete from explanations using revisions, lapsed
    where revision = id and lapsed.participant = revisions.participant and scope = 'review'
        and not covers @> posted_at
), erased as (
    delete from revisions using lapsed
    where lapsed.participant = revisions.participant and scope = any (coalesce(used, scopes))
        and not covers @> posted_at
    returning post
), unwatched as (
    delete from reddit_items where post in (select post from erased)
)
select count(*) from erased;

-- name: expire_texts()$
-- Evidence and explanations go with them, and so does a skipped post's content. Scores stay.
with expired as (
    delete from prepared_posts using deployment
    where prepared_at + make_interval(days => retention_days) <= now()
    returning revision
), unread as (
    delete from inbox using revisions, deployment
    where revision = revisions.id and state = 'skipped'
        and landed_at + make_interval(days => retention_days) <= now()
    returning revision
)
select (select count(*) from expired) + (select count(*) from unread);

-- name: expire_failed(days)$
-- The whole row goes, so that the post can be offered again.
with expired as (
    delete from revisions using runs
    where state = 'failed' and runs.id = run and started_at + make_interval(days => :days) <= now()
    returning revisions.id
)
select count(*) from expired;

-- name: every_key()
select id, data_key from participants order by id for no key update;

-- name: rewrap_keys(identity_key, participants, data_keys)!
with identity as (update deployment set identity_key = :identity_key)
update participants set data_key = new.data_key
from unnest(:participants::uuid[], :data_keys::bytea[]) as new (id, data_key)
where participants.id = new.id;

-- name: look_back(moment)!
-- Only in a transaction that is then rolled back.
update deployment set as_of = :moment;

-- name: audit_entries(participant)
select at, operator, action, participant, detail
from audit_log
where participant = :participant or :participant::uuid is null
order by id;

-- name: erased_count()$
select count(distinct participant) from ledger
where kind = 'erase' and participant not in (select id from participants);

-- name: is_erased(participant)$
select exists (select from ledger where participant = :participant and kind = 'erase')
    and not exists (select from participants where id = :participant);

-- name: note_declined(participant, at)!
-- So that an older form which said yes, if it is imported later, is already withdrawn.
insert into ledger (id, at, kind, participant, actor, scopes)
select gen_random_uuid(), :at, 'withdraw', :participant, 'participant', enum_range(null::scope)
where not exists (select from ledger where participant = :participant and at = :at);
