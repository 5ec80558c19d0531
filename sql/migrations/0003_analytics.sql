-- What analysts may read: no text, key or identity, and only what consent allows now.

create schema analytics;

-- The barrier keeps an analyst's own functions from seeing rows before consent is checked.
create view analytics.post_scores with (security_barrier) as
select
    person.id as participant,
    revision.post,
    (revision.posted_at at time zone 'UTC')::date as posted_on,
    score.target as condition,
    score.probability,
    score.flagged,
    score.model_version
from participants as person
cross join lateral (
    select array_agg(scope) as scopes, array_agg(covers) as covers
    from permissions
    where participant = person.id and refusal is null
) as allowed
join revisions as revision on revision.participant = person.id and revision.state = 'scored'
join scores as score on (score.revision, score.model_version) = (revision.id, revision.model_version)
where score.flagged is not null and score.scopes <@ array(
    select scope
    from unnest(allowed.scopes, allowed.covers) as permission (scope, covers)
    where covers @> revision.posted_at and covers @> revision.written_at
);

comment on view analytics.post_scores is 'The current score of each post and condition.';
comment on column analytics.post_scores.participant is 'A pseudonym, stable within this deployment.';
comment on column analytics.post_scores.post is 'A pseudonym that stays the same through edits.';
comment on column analytics.post_scores.posted_on is
    'The day in UTC. An exact time would point to a public post.';
comment on column analytics.post_scores.condition is 'depression, stress, anxiety or suicide_risk.';
comment on column analytics.post_scores.probability is
    'From 0 to 1, that the post shows signs of the condition. It is no diagnosis.';
comment on column analytics.post_scores.flagged is 'Whether the probability reaches the threshold.';
comment on column analytics.post_scores.model_version is 'Names all that shaped the score.';
