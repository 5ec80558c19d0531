-- Questionnaires, and what the reports found.

create table outcomes (
    participant uuid not null references participants on delete cascade,
    instrument text not null,
    taken_on date not null,
    condition text not null,
    score integer not null,
    positive boolean not null,
    primary key (participant, instrument, taken_on, condition)
);
comment on table outcomes is 'Questionnaire results. For suicide risk, the score is that of one item.';

create table drift_references (
    model_version text primary key references model_versions,
    since date not null,
    until date not null,
    last_revision bigint not null
);
comment on column drift_references.last_revision is 'Posts that arrive later do not join it.';

create table reports (
    id bigint generated always as identity primary key,
    kind text not null,
    made_at timestamptz not null default now(),
    run bigint references runs,
    model_version text references model_versions,
    since date,
    until date,
    verdict text not null,
    page text not null
);
comment on table reports is 'They hold counts and rates, and nothing about any one person.';

create table findings (
    report bigint not null references reports on delete cascade,
    subject text not null,
    measure text not null,
    value double precision,
    low double precision,
    high double precision,
    verdict text not null
);
create index on findings (report);

create view consented_outcomes as
select * from outcomes
where exists (select from permissions where participant = outcomes.participant and refusal is null);

create view analytics.outcomes with (security_barrier) as select * from consented_outcomes;
comment on view analytics.outcomes is 'Questionnaire results, for as long as the person consents.';
comment on column analytics.outcomes.participant is 'As in post_scores.';
comment on column analytics.outcomes.instrument is 'PHQ-8, PHQ-9, PHQ-A, GAD-7, PSS or PCL-C.';
comment on column analytics.outcomes.taken_on is 'The day that it was filled in.';
comment on column analytics.outcomes.condition is 'What the result bears on.';
comment on column analytics.outcomes.score is 'The total; for suicide_risk, item 9 of the PHQ.';
comment on column analytics.outcomes.positive is 'Whether the score reaches the usual cut-off.';

create view analytics.model_versions as
select
    id as model_version, created_at::date as first_seen_on, calibrated, shadow,
    id in (select model_version from promoted) as promoted, targets, manifest
from model_versions;
comment on view analytics.model_versions is 'Every version that has been used or tried.';
comment on column analytics.model_versions.model_version is 'A hash of the manifest.';
comment on column analytics.model_versions.first_seen_on is 'The day that it was first used.';
comment on column analytics.model_versions.calibrated is 'Whether every target has a calibration.';
comment on column analytics.model_versions.shadow is 'Whether it now scores beside the current one.';
comment on column analytics.model_versions.promoted is 'Whether it is the one that was promoted.';
comment on column analytics.model_versions.targets is 'The questions that it answers.';
comment on column analytics.model_versions.manifest is 'All that shapes its scores.';

create view analytics.report_results as
select
    id as report, kind, made_at, run, model_version, since, until, subject, measure, value, low, high,
    findings.verdict
from reports
join findings on report = id;
comment on view analytics.report_results is 'Each finding of each quality, drift and fairness report.';
comment on column analytics.report_results.report is 'Its number. A later report has a higher one.';
comment on column analytics.report_results.kind is 'quality, drift or fairness.';
comment on column analytics.report_results.made_at is 'When the report was made.';
comment on column analytics.report_results.run is 'The run that a quality report is about.';
comment on column analytics.report_results.model_version is 'The version whose scores it is about.';
comment on column analytics.report_results.since is 'The first day of its window.';
comment on column analytics.report_results.until is 'The last day of its window.';
comment on column analytics.report_results.subject is 'A table, a feature, or a condition and group.';
comment on column analytics.report_results.measure is 'What was measured.';
comment on column analytics.report_results.value is 'The estimate. Null if it is hidden or unknown.';
comment on column analytics.report_results.low is 'The lower end of its interval.';
comment on column analytics.report_results.high is 'The upper end of its interval.';
comment on column analytics.report_results.verdict is 'In a word or two.';
