-- Cases: the people whom a reviewer should look at.

create table cases (
    id bigint generated always as identity primary key,
    participant uuid not null references participants on delete cascade,
    model_version text not null references model_versions,
    opened_at timestamptz not null default now(),
    conditions text[] not null,
    strength double precision not null,
    urgent_at timestamptz,
    notified_at timestamptz,
    escalated_at timestamptz,
    claimed_by text,
    claimed_at timestamptz,
    closed_at timestamptz,
    outcome text check ((outcome is null) = (closed_at is null)),
    note bytea
);
create unique index one_open_case on cases (participant) where closed_at is null;
create index on cases (participant);
comment on column cases.strength is 'The weight of its evidence, as a log Bayes factor. It ranks the queue.';
comment on column cases.urgent_at is 'When its latest urgent post was found.';

create table case_posts (
    id bigint generated always as identity,
    case_id bigint not null references cases on delete cascade,
    revision bigint not null references revisions on delete cascade,
    post uuid not null,
    model_version text not null references model_versions,
    flagged boolean not null,
    urgent boolean not null,
    primary key (revision, case_id)
);
create index on case_posts (case_id);
create index on case_posts (post);
comment on table case_posts is 'All the posts that were weighed, so that none is weighed again.';

create index on scores (probability) where target = 'suicide_risk' and flagged;

create view reviewable_scores as
select
    post.id as revision, participant, post, posted_at, written_at, target as condition, probability,
    flagged, intent, score.model_version, runs.gate in ('passed', 'released') as released
from consented_posts as post
join scores as score on (score.revision, score.model_version) = (post.id, post.model_version)
join runs on runs.id = score.run
join model_versions as version on version.id = score.model_version
where reviewable and calibrated and flagged is not null and not experimental;
comment on view reviewable_scores is 'The scores that a case may rest on.';

create view consented_cases as
select cases.*, shown.*
from cases
cross join lateral (
    select count(*) as flagged_posts, max(posted_at) as last_posted_at, max(case_posts.id) as newest
    from case_posts
    join consented_revisions as post on post.id = revision and post.participant = cases.participant
    where case_id = cases.id and flagged and reviewable
) as shown
where flagged_posts > 0;
comment on view consented_cases is 'Cases, while consent lets a reviewer see a post behind them.';

create view analytics.cases with (security_barrier) as
select
    id as case_id, participant, model_version, opened_at::date as opened_on, conditions,
    urgent_at is not null as urgent, flagged_posts,
    round(extract(epoch from claimed_at - coalesce(urgent_at, opened_at)) / 3600, 1) as hours_to_claim,
    closed_at::date as closed_on, outcome
from consented_cases;
comment on view analytics.cases is 'Review cases and their outcomes, while the person grants review.';
comment on column analytics.cases.case_id is 'Its number.';
comment on column analytics.cases.participant is 'As in post_scores.';
comment on column analytics.cases.model_version is 'The version whose scores last added to it.';
comment on column analytics.cases.opened_on is 'The day that it was opened.';
comment on column analytics.cases.conditions is 'What it was opened for.';
comment on column analytics.cases.urgent is 'Whether a post of very high suicide risk is in it.';
comment on column analytics.cases.flagged_posts is 'How many flagged posts it rests on.';
comment on column analytics.cases.hours_to_claim is 'From its opening, or from its turning urgent.';
comment on column analytics.cases.closed_on is 'Null while it is open.';
comment on column analytics.cases.outcome is
    'referred, supported or already in care (the concern was real), no concern, or not reached.';
