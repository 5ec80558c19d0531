-- Totals for each participant and week. Summing millions of scores for each question is too slow,
-- so the totals are stored. Triggers mark whose are out of date, and the views reckon those afresh:
-- an answer is never stale, and a withdrawal shows at once.

create view fresh_weeks as
select
    participant, date_trunc('week', posted_on::timestamp)::date as week, model_version, condition,
    count(*)::integer as posts,
    count(*) filter (where flagged)::integer as flagged_posts,
    avg(probability) as mean_probability,
    max(probability) as max_probability
from current_scores
group by 1, 2, 3, 4;

-- One row for each participant, since which weeks there are depends on today's date.
create view fresh_coverage as
select
    person.id as participant, allowed.covers, allowed.lapses_at,
    (
        select coalesce(jsonb_object_agg(week, counts), '{}')
        from (
            select
                date_trunc('week', posted_at at time zone 'UTC')::date as week,
                array[
                    count(*) filter (where state = 'scored' and shown.flagged is not null),
                    count(*) filter (where state = 'scored' and shown.flagged),
                    count(*) filter (where state = 'waiting' or (state = 'scored' and shown.flagged is null)),
                    count(*) filter (where state = 'skipped'),
                    count(*) filter (where state = 'failed')
                ] as counts
            from revisions
            left join (
                select post, bool_or(flagged) as flagged
                from current_scores where participant = person.id group by post
            ) as shown using (post)
            where participant = person.id and coalesce(used, scopes) <@ allowed.scopes
                and allowed.covers @> posted_at and allowed.covers @> written_at
            group by 1
        ) as weekly
    ) as weeks
from participants as person
cross join lateral (
    select
        array_agg(distinct scope) as scopes,
        range_agg(period) filter (where scope in ('text', 'images', 'voice')) as covers,
        coalesce(min(of_age_at) filter (where as_minor), 'infinity') as lapses_at
    from permissions cross join unnest(covers) as period
    where participant = person.id and refusal is null
) as allowed
where allowed.covers is not null;
comment on column fresh_coverage.lapses_at is 'When consent ends with no event: on coming of age.';

create table stored_weeks (
    participant uuid not null references participants on delete cascade,
    week date not null,
    model_version text not null,
    condition text not null,
    posts integer not null,
    flagged_posts integer not null,
    mean_probability double precision not null,
    max_probability double precision not null,
    lapses_at timestamptz not null
);
create index on stored_weeks (participant);

create table stored_coverage (
    participant uuid not null references participants on delete cascade,
    covers tstzmultirange not null,
    lapses_at timestamptz not null,
    weeks jsonb not null
);
create index on stored_coverage (participant);

-- It has no unique key, so that marking someone never waits for another transaction.
create table stale_totals (
    participant uuid not null references participants on delete cascade
);
create index on stale_totals (participant);

create function mark_stale() returns trigger language plpgsql set search_path from current as $$
begin
    if tg_table_name = 'deployment' then
        insert into stale_totals select id from participants;
    elsif tg_table_name = 'runs' then
        insert into stale_totals
        select distinct participant from scores join revisions on id = revision where scores.run = new.id;
    else
        insert into stale_totals select id from participants where id in (select participant from changed);
    end if;
    return null;
end $$;

create trigger stale_on_consent after insert on consent_events referencing new table as changed
for each statement execute function mark_stale();
create trigger stale_on_insert after insert on revisions referencing new table as changed
for each statement execute function mark_stale();
create trigger stale_on_update after update on revisions referencing new table as changed
for each statement execute function mark_stale();
create trigger stale_on_delete after delete on revisions referencing old table as changed
for each statement execute function mark_stale();
create trigger stale_on_gate after update of gate on runs
for each row when (old.gate <> new.gate) execute function mark_stale();
create trigger stale_on_policy after update of setting, age_of_majority, minimum_age on deployment
for each row execute function mark_stale();

create view analytics.participant_weeks with (security_barrier) as
select
    participant, week, model_version, condition, posts, flagged_posts, mean_probability, max_probability
from stored_weeks
where now() < lapses_at and participant not in (select participant from stale_totals)
union all
select stale.participant, fresh.*
from (select distinct participant from stale_totals) as stale
cross join lateral (
    select week, model_version, condition, posts, flagged_posts, mean_probability, max_probability
    from fresh_weeks where participant = stale.participant offset 0
) as fresh;

comment on view analytics.participant_weeks is 'post_scores, summed for each person and week.';
comment on column analytics.participant_weeks.participant is 'As in post_scores.';
comment on column analytics.participant_weeks.week is 'Its Monday, in UTC.';
comment on column analytics.participant_weeks.model_version is 'As in post_scores.';
comment on column analytics.participant_weeks.condition is 'As in post_scores.';
comment on column analytics.participant_weeks.posts is 'How many posts have a score.';
comment on column analytics.participant_weeks.flagged_posts is 'How many of them are flagged.';
comment on column analytics.participant_weeks.mean_probability is 'Over those posts.';
comment on column analytics.participant_weeks.max_probability is 'The highest among those posts.';

create view analytics.cohort_trends with (security_barrier) as
select
    week, model_version, condition,
    count(*) as participants,
    count(*) filter (where flagged_posts > 0) as participants_flagged,
    sum(posts) as posts,
    avg(flagged_posts::double precision / posts) as flag_rate,
    avg(mean_probability) as mean_probability
from analytics.participant_weeks
group by week, model_version, condition;

comment on view analytics.cohort_trends is 'The whole cohort by week. Each person counts once.';
comment on column analytics.cohort_trends.week is 'Its Monday, in UTC.';
comment on column analytics.cohort_trends.model_version is 'As in post_scores.';
comment on column analytics.cohort_trends.condition is 'As in post_scores.';
comment on column analytics.cohort_trends.participants is 'How many had a scored post.';
comment on column analytics.cohort_trends.participants_flagged is 'How many had a flagged one.';
comment on column analytics.cohort_trends.posts is 'How many posts have a score.';
comment on column analytics.cohort_trends.flag_rate is 'The mean of each person''s share of flagged posts.';
comment on column analytics.cohort_trends.mean_probability is 'The mean of each person''s mean.';

create view analytics.coverage with (security_barrier) as
select
    person.participant, week,
    case
        when flagged > 0 then 'flagged'
        when failed > 0 then 'failed'
        when waiting > 0 then 'waiting'
        when scored > 0 then 'negative'
        when skipped > 0 then 'unreadable'
        when donated_at >= (week + 7)::timestamp at time zone 'UTC' then 'no posts'
        else 'not collected'
    end as status,
    scored, flagged, waiting, skipped, failed
from (
    select participant, covers, weeks from stored_coverage
    where now() < lapses_at and participant not in (select participant from stale_totals)
    union all
    select stale.participant, covers, weeks
    from (select distinct participant from stale_totals) as stale
    cross join lateral (select * from fresh_coverage where participant = stale.participant offset 0) as fresh
) as person
left join donations on donations.participant = person.participant
cross join lateral generate_series(
    date_trunc('week', lower(covers), 'UTC'), least(upper(covers), now()), '168 hours'
) as monday
cross join lateral (select (monday at time zone 'UTC')::date as week) as day
cross join lateral (select weeks -> to_char(week, 'YYYY-MM-DD') as counts offset 0) as found
cross join lateral (
    select
        coalesce((counts -> 0)::integer, 0) as scored, coalesce((counts -> 1)::integer, 0) as flagged,
        coalesce((counts -> 2)::integer, 0) as waiting, coalesce((counts -> 3)::integer, 0) as skipped,
        coalesce((counts -> 4)::integer, 0) as failed
) as posts
where covers && tstzrange(monday, monday + '168 hours');

comment on view analytics.coverage is 'Every week that a person''s consent covers, and what is known of it.';
comment on column analytics.coverage.participant is 'As in post_scores.';
comment on column analytics.coverage.week is 'Its Monday, in UTC.';
comment on column analytics.coverage.status is
    'The first that holds: flagged, failed, waiting, negative, unreadable (all were skipped), no '
    'posts (a donation came after the week, with none from it), not collected.';
comment on column analytics.coverage.scored is 'Posts with scores in post_scores.';
comment on column analytics.coverage.flagged is 'Of those, the ones flagged for any condition.';
comment on column analytics.coverage.waiting is 'Posts not yet scored, or held by the quality gate.';
comment on column analytics.coverage.skipped is 'Posts with no words, or not in English.';
comment on column analytics.coverage.failed is 'Posts that broke a model.';
