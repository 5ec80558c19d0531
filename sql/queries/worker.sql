-- name: claim(lease, seconds, posts, images, only)
-- A post that has been tried before is claimed alone, so it cannot take others down with it.
with candidate as (
    select revision, attempts, images, turn
    from inbox
    where available_at < now()
        and (:only::uuid is null or revision in (select id from revisions where post = :only))
    order by turn, revision
    limit :posts
    for update skip locked
), running as (
    select revision, row_number() over so_far as position,
        sum(images) over so_far as images, max(attempts) over so_far as attempts
    from candidate
    window so_far as (order by turn, revision)
)
update inbox
set lease = :lease, available_at = now() + make_interval(secs => :seconds),
    attempts = inbox.attempts + 1
from running
join revisions on id = running.revision
where inbox.revision = running.revision
    and (position = 1 or (running.images <= :images and running.attempts = 0))
returning id, participant, posted_at, written_at, scopes::text[], inbox.attempts, message;

-- name: hold_lease(lease)!
-- A sign of life: the server drops this lock when the holder's connection ends.
select pg_advisory_lock(hashtextextended(:lease::text, 0));

-- name: reclaim_leases()!
-- From holders that have died, with no wait for the lease to run out. The attempt still counts.
with abandoned as materialized (
    select lease from (select distinct lease from inbox where lease is not null offset 0) as held
    where pg_try_advisory_xact_lock(hashtextextended(lease::text, 0))
)
update inbox set lease = null, available_at = '-infinity'
where revision in (
    select revision from inbox where lease in (select lease from abandoned) for update skip locked
);

-- name: renew_lease(lease, seconds)!
update inbox set available_at = now() + make_interval(secs => :seconds)
where revision in (select revision from inbox where lease = :lease for update skip locked);

-- name: release_lease(lease)!
-- Hand back what is still held. The posts were not at fault, so the attempt does not count.
update inbox set lease = null, available_at = '-infinity', attempts = attempts - 1
where revision in (select revision from inbox where lease = :lease for update skip locked);

-- name: lock_held(lease)
select revision from inbox where lease = :lease for update;

-- name: settle(run, model_version, revisions, states, reasons, readable_later, used)!
-- A failed post keeps its sealed content for a retry, and one in another language for a later
-- model, unless part of it has lost its consent. The others give it up.
with outcome as (
    select outcome.*, outcome.state = 'failed'
        or (outcome.reason = :readable_later and scopes <@ string_to_array(outcome.used, ' ')::scope[]) as kept
    from unnest(:revisions::bigint[], :states::text[], :reasons::text[], :used::text[])
        as outcome (id, state, reason, used)
    join revisions using (id)
), done as (
    delete from inbox using outcome where revision = id and not kept
), parked as (
    update inbox set lease = null, available_at = 'infinity'
    from outcome where revision = id and kept
)
update revisions
set state = outcome.state, reason = outcome.reason, used = string_to_array(outcome.used, ' ')::scope[],
    run = :run, model_version = :model_version, early_rules = false
from outcome
where revisions.id = outcome.id;

-- name: store_prepared(revisions, sealed)!
insert into prepared_posts (revision, sealed)
select * from unnest(:revisions::bigint[], :sealed::bytea[]);

-- name: store_scores(scores)!
insert into scores select * from json_populate_recordset(null::scores, :scores)
on conflict do nothing;

-- name: store_evidence(model_version, revisions, sealed)!
insert into evidence (model_version, revision, sealed)
select :model_version, * from unnest(:revisions::bigint[], :sealed::bytea[])
on conflict do nothing;

-- name: retry_failed()!
with retried as (
    update revisions set state = 'waiting', reason = '' where state = 'failed' returning id
)
update inbox set attempts = 0, available_at = '-infinity' from retried where revision = id;

-- name: retry_skipped(model_version)!
-- Each version gets one try at the posts that another could not read.
with retried as (
    update revisions set state = 'waiting', reason = '', used = null
    where state = 'skipped' and model_version <> :model_version
        and exists (select from inbox where revision = id)
    returning id
)
update inbox set attempts = 0, available_at = '-infinity' from retried where revision = id;

-- name: backlog()$
select count(*) from inbox where available_at < 'infinity';
