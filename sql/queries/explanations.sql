-- name: flagged_post(post)^
-- A post that analysts can see as flagged, with its conditions and its anonymized content.
select revision.id, revision.participant, posted_at, written_at, prepared.sealed, flags.conditions
from revisions as revision
join prepared_posts as prepared on prepared.revision = revision.id
cross join lateral (
    select array_agg(condition order by probability desc) as conditions
    from analytics.post_scores as score
    where (score.participant, score.post) = (revision.participant, revision.post) and flagged
) as flags
where revision.post = :post and revision.state = 'scored' and flags.conditions is not null;

-- name: explanation(revision, written_by)$
select sealed from explanations where (revision, written_by) = (:revision, :written_by);

-- name: store_explanation(revision, written_by, sealed)!
insert into explanations (revision, written_by, sealed)
values (:revision, :written_by, :sealed)
on conflict do nothing;
