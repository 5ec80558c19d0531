-- name: register_model(id, manifest, targets, calibrated, base_rates, meaning, choice)!
-- The same version may since have moved to another folder, so the latest choice stands.
insert into model_versions (id, manifest, targets, calibrated, base_rates, meaning, choice)
values (:id, :manifest, :targets, :calibrated, :base_rates, :meaning, :choice)
on conflict (id) do update set choice = coalesce(excluded.choice, model_versions.choice);

-- name: model_versions()
-- Until a promotion, the version of the last night is the current one.
select
    version.id, choice, manifest, meaning, targets, calibrated, created_at, shadow,
    version.id is not distinct from promoted.model_version as promoted,
    version.id is not distinct from coalesce(promoted.model_version, (
        select model_version from runs where kind = 'nightly' order by id desc limit 1
    )) as current
from model_versions as version
left join promoted on true
order by created_at;

-- name: posts_by_version()
select model_version, count(*) as posts from revisions where state = 'scored' group by 1;

-- name: promotions()
-- Those in force, the latest first.
select id, model_version from promotions where rolled_back_at is null order by id desc;

-- name: promote(model_version)!
with ended as (update model_versions set shadow = false where id = :model_version)
insert into promotions (model_version) values (:model_version);

-- name: roll_back(promotion)!
update promotions set rolled_back_at = now() where id = :promotion;

-- name: set_shadow(model_version)!
update model_versions set shadow = (id is not distinct from :model_version);

-- name: rescoring_outlook(model_version)^
-- Of the scored posts that this version has not scored, how many it could, and why not the rest.
select
    count(*) filter (where prepared.revision is not null and allowed.id is not null) as possible,
    count(*) filter (where prepared.revision is null) as text_expired,
    count(*) filter (where prepared.revision is not null and allowed.id is null) as without_consent
from revisions as revision
left join prepared_posts as prepared on prepared.revision = revision.id
left join consented_posts as allowed on allowed.id = revision.id
where revision.state = 'scored' and not exists (
    select from scores where (scores.revision, scores.model_version) = (revision.id, :model_version)
);

-- name: not_scored_by(model_version, after, posts)
select id, participant, posted_at, written_at, used::text[] as scopes, sealed
from revisions
join prepared_posts on revision = id
where id > :after and state = 'scored' and not exists (
    select from scores where (scores.revision, scores.model_version) = (id, :model_version)
)
order by id
limit :posts;

-- name: lanes_to_compare(newest)
-- The newest stored posts, and any other that is in a lane, each with the lane that it has now.
with stored as (
    select post.id, participant, sealed, written_at, (
        select max(lane)::text from scores where (revision, model_version) = (post.id, post.model_version)
            and lane is not null
    ) as lane
    from consented_posts as post
    join prepared_posts on revision = post.id
)
(select id, participant, sealed, lane from stored order by written_at desc limit :newest)
union
select id, participant, sealed, lane from stored
where id in (select revision from scores where lane is not null) and lane is not null;

-- name: still_prepared(revisions)
-- Locked, so that retention cannot remove the text while evidence from it is stored.
select revision from prepared_posts where revision = any (:revisions::bigint[]) for key share;

-- name: adopt_promoted()!
-- Make the promoted version's scores the current ones, wherever it has any past the gate.
update revisions
set model_version = promoted.model_version
from promoted
where state = 'scored' and revisions.model_version <> promoted.model_version and exists (
    select from scores
    where (revision, scores.model_version) = (revisions.id, promoted.model_version)
        and scores.reason is null
        and scores.run not in (select id from runs where gate in ('open', 'held'))
);

-- name: compare_versions(candidate)
-- A candidate's scores beside the current ones. For a class or a level, a changed label counts.
select
    new.target,
    count(*) as posts,
    count(*) filter (where old.flagged) as flagged_now,
    count(*) filter (where new.flagged) as flagged_by_candidate,
    count(*) filter (where new.flagged <> old.flagged or new.label <> old.label) as changed
from consented_posts as post
join scores as new on (new.revision, new.model_version) = (post.id, :candidate)
left join scores as old
    on (old.revision, old.model_version, old.target) = (post.id, post.model_version, new.target)
where new.reason is null
group by new.target
order by new.target;
