-- What analysts may read: no text, key or identity, and only what consent allows now.

create view consented_revisions as
select
    revision.*, (revision.posted_at at time zone 'UTC')::date as posted_on,
    coalesce(review @> revision.posted_at and review @> revision.written_at, false) as reviewable
from participants as person
cross join lateral (
    select
        array_agg(scope) as scopes, array_agg(covers) as covers,
        (array_agg(covers) filter (where scope = 'review'))[1] as review
    from permissions
    where participant = person.id and refusal is null
) as allowed
join revisions as revision on revision.participant = person.id
where revision.used <@ array(
    select scope
    from unnest(allowed.scopes, allowed.covers) as permission (scope, covers)
    where covers @> revision.posted_at and covers @> revision.written_at
);
comment on view consented_revisions is 'Settled ones, while consent covers every scope that they used.';

create view consented_posts as select * from consented_revisions where state = 'scored';

create view released_scores as
select
    post.id, participant, post, posted_on, platform, length, used, target, experimental, probability,
    probabilities, flagged, label, value, score.reason, score.model_version, score.run,
    score.model_version = post.model_version as is_current
from consented_posts as post
join scores as score on score.revision = post.id
where score.run not in (select id from runs where gate in ('open', 'held'));
comment on view released_scores is 'Their scores by every version, once past the quality gate.';

create view current_scores as
select participant, post, posted_on, target as condition, probability, flagged, model_version
from released_scores
where is_current and flagged is not null and not experimental;

create schema analytics;

-- The barrier keeps an analyst's own functions from seeing rows before consent is checked.
create view analytics.post_scores with (security_barrier) as select * from current_scores;

comment on view analytics.post_scores is 'The current score of each post and condition.';
comment on column analytics.post_scores.participant is 'A pseudonym, stable within this deployment.';
comment on column analytics.post_scores.post is 'A pseudonym that stays the same through edits.';
comment on column analytics.post_scores.posted_on is
    'The day in UTC. An exact time would point to a public post.';
comment on column analytics.post_scores.condition is
    'depression, stress, anxiety, suicide_risk, or a yes-or-no target of the study''s own model.';
comment on column analytics.post_scores.probability is
    'From 0 to 1, that the post shows signs of the condition. It is no diagnosis.';
comment on column analytics.post_scores.flagged is 'Whether the probability reaches the threshold.';
comment on column analytics.post_scores.model_version is 'Names all that shaped the score.';

create view analytics.further_scores with (security_barrier) as
select
    participant, post, posted_on, target, experimental, label, probability, probabilities, flagged,
    value, reason, model_version
from released_scores
where is_current and (flagged is null or experimental);

comment on view analytics.further_scores is
    'The current results that post_scores leaves out: classes, levels and experimental targets.';
comment on column analytics.further_scores.participant is 'As in post_scores.';
comment on column analytics.further_scores.post is 'As in post_scores.';
comment on column analytics.further_scores.posted_on is 'As in post_scores.';
comment on column analytics.further_scores.target is 'Such as ptsd or depression_severity.';
comment on column analytics.further_scores.experimental is 'Learned from weak labels: do not act on it.';
comment on column analytics.further_scores.label is 'The likeliest class, or the median level.';
comment on column analytics.further_scores.probability is 'Of the label, or of a yes.';
comment on column analytics.further_scores.probabilities is 'Of every label.';
comment on column analytics.further_scores.flagged is 'For a yes-or-no target.';
comment on column analytics.further_scores.value is 'For a target that is a number.';
comment on column analytics.further_scores.reason is 'Why this target has no result, if it has none.';
comment on column analytics.further_scores.model_version is 'As in post_scores.';

create view analytics.score_history with (security_barrier) as
select
    participant, post, posted_on, target, probability, flagged, label, model_version, is_current, run
from released_scores;

comment on view analytics.score_history is 'What every model version made of each post as it now is.';
comment on column analytics.score_history.participant is 'As in post_scores.';
comment on column analytics.score_history.post is 'As in post_scores.';
comment on column analytics.score_history.posted_on is 'As in post_scores.';
comment on column analytics.score_history.target is 'A condition, or a target of further_scores.';
comment on column analytics.score_history.probability is 'Of a yes, or of the label.';
comment on column analytics.score_history.flagged is 'For a yes-or-no target.';
comment on column analytics.score_history.label is 'For a class or a level.';
comment on column analytics.score_history.model_version is 'A current, earlier or shadow version.';
comment on column analytics.score_history.is_current is 'Whether this is the score that counts now.';
comment on column analytics.score_history.run is 'The run that wrote it.';
