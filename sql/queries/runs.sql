-- name: start_run(kind, model_version)$
insert into runs (kind, model_version) values (:kind, :model_version) returning id;

-- name: finish_run(run)!
update runs set finished_at = now() where id = :run;

-- name: find_run(run)^
-- The run of that number, or else the last nightly one.
select id, kind, model_version, started_at, finished_at, gate
from runs
where id = :run or (:run::bigint is null and kind = 'nightly')
order by id desc
limit 1;

-- name: add_tallies(run, states, reasons, posts)!
insert into tallies (run, state, reason, posts)
select :run, * from unnest(:states::text[], :reasons::text[], :posts::bigint[]);

-- name: add_problems(run, participants, places, causes)!
insert into problems (run, participant, place, cause)
select :run, participants.id, place, cause
from unnest(:participants::uuid[], :places::text[], :causes::text[])
    with ordinality as problem (participant, place, cause, position)
left join participants on participants.id = participant
order by position;

-- name: problems(run)
select place, cause, participants.id, key_id, data_key, identity
from problems
left join participants on participants.id = participant
where run = :run
order by problems.id;

-- name: count_posts(run, backlog)
-- What one run did, or all runs. With `backlog`, all that still waits is counted too.
with in_kafka as (
    select sum(published - landed) as posts from kafka_offsets where :backlog
)
select state, reason, sum(posts)::bigint as posts
from (
    select state, reason, posts from tallies where run = :run or :run::bigint is null
    union all
    select state, reason, count(*) from revisions
    where run = :run or :run::bigint is null or (:backlog and state = 'waiting')
    group by state, reason
    union all
    select 'waiting', 'in Kafka', posts from in_kafka
    union all
    select 'offered', '', posts from in_kafka
) as counts
group by state, reason
having sum(posts) > 0
order by reason;

-- name: mostly_unread(reason)
-- Those of whom most posts with words were skipped for that reason.
select person.id, key_id, data_key, identity, posts.unread, posts.total
from participants as person
cross join lateral (
    select count(*) filter (where state = 'skipped') as unread, count(*) as total
    from consented_revisions
    where participant = person.id and (state = 'scored' or (state = 'skipped' and reason = :reason))
) as posts
where person.id in (select participant from revisions where state = 'skipped' and reason = :reason)
    and 2 * unread > total;

-- name: tidy#
-- An embedded server is seldom up long enough for autovacuum. Without this the inbox would never
-- give back its room, and the view would be planned for empty tables: 50 times slower.
vacuum (analyze, skip_locked) deployment, inbox, participants, consent_events, revisions, scores, runs;

-- name: tidy_totals#
vacuum (analyze, skip_locked) stored_weeks, stored_coverage, stale_totals;
