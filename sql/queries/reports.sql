-- name: refresh_totals(people)$
-- One statement, so that the marks which it removes are exactly those whose changes it can see.
-- Gives the number of people done. Hold the lock `totals`.
with chosen as materialized (
    select id as participant from participants
    where id in (select participant from stale_totals)
    order by id
    limit :people
    for key share skip locked
), unmarked as (
    delete from stale_totals where participant in (select participant from chosen)
), old_weeks as (
    delete from stored_weeks where participant in (select participant from chosen)
), old_coverage as (
    delete from stored_coverage where participant in (select participant from chosen)
), coverage as (
    insert into stored_coverage
    select fresh.* from chosen
    cross join lateral (select * from fresh_coverage where participant = chosen.participant offset 0) as fresh
    returning participant, lapses_at
), weeks as (
    insert into stored_weeks
    select fresh.*, lapses_at from coverage
    cross join lateral (select * from fresh_weeks where participant = coverage.participant offset 0) as fresh
)
select count(*) from chosen;

-- name: runs_to_check(run)
-- This run, and any earlier one that stopped before its own check.
select id from runs
where model_version is not null and (id = :run or (id < :run and gate = 'open')) and gate <> 'released'
order by id;

-- name: set_gate(run, gate, was)!
update runs set gate = :gate where id = :run and gate = any (:was);

-- name: held_runs()
select id from runs where gate = 'held' order by id;

-- name: posts_of_run(run)
-- Great Expectations runs this query and the next as its own.
select
    state, posted_at <= landed_at + interval '1 day' as in_the_past,
    (state = 'failed')::integer as failed,
    case when state = 'scored' then cardinality(used) > 0 end as names_its_scopes,
    case when state = 'scored' then (
        select jsonb_array_length(targets) - (
            select count(*) from scores where (revision, model_version) = (post.id, version.id)
        )
        from model_versions as version where version.id = runs.model_version
    ) end as missing_scores
from revisions as post
join runs on runs.id = run
where run = :run and state in ('scored', 'skipped', 'failed');

-- name: scores_of_run(run)
select
    probability,
    case when reason is null and label is null and value is null then num_nonnulls(probability, flagged) = 2 end as complete
from scores
join runs on (runs.id, runs.model_version) = (run, scores.model_version)
where run = :run;

-- name: spread_of_run(run)
-- A model that gives every post the same score is broken, unless the posts are all alike too.
select target, count(distinct probability) as distinct_scores
from scores
join runs on (runs.id, runs.model_version) = (scores.run, scores.model_version)
join revisions on revisions.id = revision
where scores.run = :run and flagged is not null and not experimental
group by target
having count(distinct length) >= 20;

-- name: size_of_run(run)^
select
    (select count(*) from revisions where run = :run and state in ('scored', 'skipped', 'failed')) as posts,
    exists (select from scores where run = :run) as has_scores;

-- name: last_landings()
-- For each platform, and under `any` for all of them.
select coalesce(platform, 'any'), max(landed_at) from revisions group by rollup (platform);

-- name: first_consent_recorded()$
select min(recorded_at) from consent_events;

-- name: anyone_collected_from()$
select exists (
    select from permissions
    where scope in ('text', 'images', 'voice') and refusal is null and ended is null and covers @> now()
);

-- name: store_report(kind, run, model_version, since, until, verdict, page, findings)$
with made as (
    insert into reports (kind, run, model_version, since, until, verdict, page)
    values (:kind, :run, :model_version, :since, :until, :verdict, :page)
    returning id
), found as (
    insert into findings
    select id, subject, measure, value, low, high, verdict
    from made cross join json_populate_recordset(null::findings, :findings)
)
select id from made;

-- name: report_page(kind, report)$
-- That report, or else the latest of its kind.
select page from reports where kind = :kind and (id = :report or :report::bigint is null)
order by id desc limit 1;

-- name: first_scored_day(model_version)$
select min(posted_on) from released_scores where model_version = :model_version;

-- name: drift_reference(model_version)^
select since, until, last_revision from drift_references where model_version = :model_version;

-- name: pin_reference(model_version, since, until)!
insert into drift_references
select :model_version, :since, :until, coalesce(max(id), 0) from revisions
on conflict (model_version) do update
set since = excluded.since, until = excluded.until, last_revision = excluded.last_revision;

-- name: drift_posts(model_version, since, until, last_revision)
select
    participant, platform, length, used && '{images,voice}' as has_media,
    jsonb_object_agg(target, array[probability, flagged::integer]) as scores
from released_scores
where model_version = :model_version and flagged is not null and not experimental
    and posted_on between :since and :until and (id <= :last_revision or :last_revision::bigint is null)
group by id, participant, platform, length, used;

-- name: people_scores(model_version, since, until)
-- For each person and condition, with the groups that they reported and their age at the window's end.
select
    condition, avg(flagged::integer)::double precision as flag_rate, participant, groups,
    (
        select extract(year from age(:until::date, max(birth_date)))::integer
        from consent_events as event where event.participant = participants.id
    ) as age
from (select *, target as condition from released_scores) as score
join participants on participants.id = participant
where model_version = :model_version and flagged is not null and not experimental
    and posted_on between :since and :until
group by condition, participant, participants.id;

-- name: posts_before_outcomes(model_version, since, until, days)
-- For each person and condition, their latest questionnaire that has scored posts shortly before it.
select distinct on (outcome.participant, condition)
    outcome.participant, condition, positive, found.*
from consented_outcomes as outcome
cross join lateral (
    select
        array_agg(id) as revisions,
        avg(probability) as probability,
        avg(flagged::integer)::double precision as flag_rate
    from released_scores
    where participant = outcome.participant and target = condition and flagged is not null
        and model_version = :model_version and posted_on between taken_on - :days and taken_on
) as found
where revisions is not null and taken_on between :since and :until
order by outcome.participant, condition, taken_on desc, instrument;

-- name: posts_for_training(revisions)
select post.id, participant, sealed
from consented_posts as post
join prepared_posts on revision = post.id
where post.id = any (:revisions::bigint[]) and exists (
    select from permissions
    where participant = post.participant and scope = 'training' and refusal is null and covers @> posted_at
);

-- name: store_outcome(participant, instrument, taken_on, condition, score, positive)$
-- Gives whether it was new, or nothing if it was on record already.
insert into outcomes as known values (:participant, :instrument, :taken_on, :condition, :score, :positive)
on conflict (participant, instrument, taken_on, condition) do update
set score = excluded.score, positive = excluded.positive where known.score <> excluded.score
returning xmax = 0;

-- name: analytics_views()
select table_name as name from information_schema.views where table_schema = 'analytics' order by 1;

-- name: described_columns(view)
select attname, col_description(attrelid, attnum)
from pg_attribute
where attrelid = format('analytics.%%I', :view::text)::regclass and attnum > 0
order by attnum;

-- name: manifests()
select id, manifest from model_versions order by created_at;
