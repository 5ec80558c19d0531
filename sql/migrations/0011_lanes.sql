-- The urgent and prompt lanes. A model version decides them as it scores, so no rule here has a threshold.

create type lane as enum ('prompt', 'urgent');

alter table scores add lane lane, add counted boolean;
comment on column scores.lane is 'The lane in which this one result opens a case.';
comment on column scores.counted is
    'In a version that is not calibrated, the calibrated verdict that counts towards a case.';
comment on column scores.intent is 'From release 0.2.0: the evidence states suicidal intent outright.';

-- What was urgent stays so, as does what a night that has not finished would have found urgent.
-- Nothing becomes prompt: the old flags are too often wrong for that.
alter table scores disable trigger append_only;
update scores set lane = 'urgent'
where target = 'suicide_risk' and flagged and not experimental and (
    (revision, model_version) in (select revision, model_version from case_posts where urgent)
    or ((probability >= 0.975 or intent) and run in (
        select runs.id from runs join model_versions as version on version.id = model_version
        where calibrated and finished_at is null and started_at > now() - interval '3 days'
    ))
);
alter table scores enable trigger append_only;
drop index scores_probability_idx;
create index on scores (revision) where lane is not null;

alter table model_versions
    add base_rates jsonb not null default '{"stress": [0.2, 0.85], "depression": [0.1, 0.85]}',
    add meaning text not null default 'community' check (meaning in ('community', 'content'));
alter table model_versions alter base_rates drop default, alter meaning drop default;
comment on column model_versions.base_rates is
    'For each condition, the shares of posts without it and with it that are flagged.';

alter table revisions add early_rules boolean not null default true;
alter table revisions alter early_rules set default false;
comment on column revisions.early_rules is 'Release 0.2.0 prepared it, and may have left words out.';
create index on revisions (participant) where state = 'skipped';
comment on column inbox.available_at is 'When its lease runs out. Infinity for a failed or skipped post.';

alter table cases add prompt_at timestamptz;
comment on column cases.prompt_at is 'When its first prompt post was found.';
alter table case_posts add prompt boolean not null default false;

drop view reviewable_scores;
create view reviewable_scores as
select
    post.id as revision, participant, post, words, posted_at, written_at, target as condition, lane,
    verdict.flagged, score.model_version, score.run, runs.gate in ('passed', 'released') as released,
    base_rates -> target as base_rates
from consented_posts as post
join scores as score on (score.revision, score.model_version) = (post.id, post.model_version)
join runs on runs.id = score.run
join model_versions as version on version.id = score.model_version
cross join lateral (
    select case when experimental then null when calibrated then score.flagged else counted end as flagged
) as verdict
where reviewable and (verdict.flagged is not null or lane is not null);
comment on view reviewable_scores is 'The scores that a case may rest on.';

create or replace view consented_cases as
select
    cases.id, cases.participant, cases.model_version, opened_at, conditions, strength, urgent_at,
    notified_at, escalated_at, claimed_by, claimed_at, closed_at, outcome, note, shown.*, prompt_at,
    case when urgent_at is not null then 'urgent' when prompt_at is not null then 'prompt' else 'ordinary' end
        as lane,
    coalesce(
        urgent_at::date,
        prompt_at::date + case extract(isodow from prompt_at) when 5 then 3 when 6 then 2 else 1 end
    ) as due_on
from cases
cross join lateral (
    select count(*) as flagged_posts, max(posted_at) as last_posted_at, max(case_posts.id) as newest
    from case_posts
    join consented_revisions as post on post.id = revision and post.participant = cases.participant
    where case_id = cases.id and flagged and reviewable
) as shown
where flagged_posts > 0;

create or replace view analytics.cases with (security_barrier) as
select
    id as case_id, participant, model_version, opened_at::date as opened_on, conditions,
    urgent_at is not null as urgent, flagged_posts,
    round(extract(epoch from claimed_at - coalesce(urgent_at, opened_at)) / 3600, 1) as hours_to_claim,
    closed_at::date as closed_on, outcome, lane, due_on
from consented_cases;
comment on column analytics.cases.urgent is 'Whether a post that states intent, a plan or an act is in it.';
comment on column analytics.cases.lane is 'urgent, prompt or ordinary.';
comment on column analytics.cases.due_on is 'The day in UTC by which a reviewer should see it. Null if ordinary.';

create or replace view analytics.model_versions as
select
    id as model_version, created_at::date as first_seen_on, calibrated, shadow,
    id in (select model_version from promoted) as promoted, targets, manifest, meaning, base_rates
from model_versions;
comment on column analytics.model_versions.meaning is
    'content: a condition is what the words show about the writer now. community: it is how much the '
    'post resembles those of a support forum, as in release 0.2.0. Do not pool or compare the two.';
comment on column analytics.model_versions.base_rates is
    'For each condition, the shares of posts without it and with it that are flagged.';
comment on column analytics.post_scores.condition is
    'depression, stress, anxiety, suicide_risk, self_harm, or a yes-or-no target of the study''s own '
    'model. What it means depends on the version: see model_versions.meaning.';
comment on column analytics.further_scores.target is 'Such as suicide_level, signs or abuse.';
comment on column analytics.further_scores.label is
    'The likeliest class, the median level, or each sign that is flagged.';
