-- name: count_evidence(days, recent_days, fewest)
-- For each person and condition, the posts that no closed case has weighed.
select
    participant, condition, max(model_version) as model_version,
    count(*) as posts,
    count(*) filter (where flagged) as flagged,
    count(*) filter (where recent) as recent_posts,
    count(*) filter (where recent and flagged) as recent_flagged
from (
    select *, posted_at > now() - make_interval(days => :recent_days) as recent
    from reviewable_scores
    where released and posted_at > now() - make_interval(days => :days)
) as score
where not exists (
    select from case_posts join cases on cases.id = case_id
    where post = score.post and closed_at is not null
)
group by participant, condition
having count(*) filter (where flagged) >= :fewest;

-- name: perhaps_urgent(probability, days)
-- By an index, so that it can be asked each minute. Consent is for `urgent_posts` to check.
select distinct participant
from scores join revisions on id = revision
where target = 'suicide_risk' and flagged and (probability >= :probability or intent)
    and written_at > now() - make_interval(days => :days);

-- name: urgent_posts(participants, probability, days)
-- An edit to a post that was urgent before is no news.
select participant, array_agg(revision) as revisions, max(model_version) as model_version
from reviewable_scores as score
where condition = 'suicide_risk' and flagged and (probability >= :probability or intent)
    and written_at > now() - make_interval(days => :days)
    and participant = any (:participants::uuid[])
    and not exists (
        select from case_posts join cases on cases.id = case_id
        where post = score.post
            and (urgent or (revision = score.revision and flagged and closed_at is not null))
    )
group by participant;

-- name: open_case(participant, model_version, conditions, strength)^
-- Or add to the one that is open.
insert into cases as known (participant, model_version, conditions, strength)
select id, :model_version, :conditions, :strength from participants where id = :participant
on conflict (participant) where closed_at is null do update
set model_version = excluded.model_version, strength = greatest(known.strength, excluded.strength),
    conditions = array(select distinct unnest(known.conditions || excluded.conditions) order by 1)
returning id, xmax = 0 as new;

-- name: add_case_posts(case_id, days, urgent)!
-- A post that turns flagged or urgent gets a new id, so that a reviewer must see it before closing.
insert into case_posts as known (case_id, revision, post, model_version, flagged, urgent)
select
    cases.id, revision, post, score.model_version,
    bool_or(flagged and condition = any (conditions)), revision = any (:urgent::bigint[])
from cases
join reviewable_scores as score using (participant)
where cases.id = :case_id and (revision = any (:urgent::bigint[]) or (
    released and posted_at > now() - make_interval(days => :days) and not exists (
        select from case_posts join cases as earlier on earlier.id = case_id
        where post = score.post and earlier.closed_at is not null
    )
))
group by cases.id, revision, post, score.model_version
on conflict (revision, case_id) do update
set id = default, flagged = true, urgent = known.urgent or excluded.urgent,
    model_version = excluded.model_version
where excluded.flagged > known.flagged or excluded.urgent > known.urgent;

-- name: drop_case(case_id)!
delete from cases where id = :case_id;

-- name: make_urgent(case_id)!
-- It goes back to the queue, since whoever holds it may be off duty. A running deadline stands.
update cases
set urgent_at = coalesce(case when claimed_by is null then urgent_at end, now()),
    notified_at = null, escalated_at = null, claimed_by = null, claimed_at = null
where id = :case_id;

-- name: untold_cases(minutes, deputy)
select id from consented_cases
where urgent_at is not null and closed_at is null and claimed_by is null and case
    when :deputy then escalated_at is null and urgent_at + make_interval(mins => :minutes) <= now()
    else notified_at is null
end
order by id;

-- name: note_told(cases, deputy, since)!
-- Unless a case turned urgent anew while the message was on its way.
update cases
set notified_at = case when :deputy then notified_at else now() end,
    escalated_at = case when :deputy then now() else escalated_at end
where id = any (:cases::bigint[]) and urgent_at <= :since;

-- name: clock()$
select clock_timestamp();

-- name: count_cases(run)^
select
    count(*) as waiting,
    count(*) filter (where greatest(opened_at, urgent_at) >= (select started_at from runs where id = :run)) as opened,
    count(*) filter (where urgent_at is not null) as urgent,
    count(*) filter (where urgent_at is not null and notified_at is null and claimed_by is null) as untold,
    (select calibrated from runs join model_versions as v on v.id = model_version where runs.id = :run) as calibrated
from consented_cases
where closed_at is null;

-- name: case_queue()
select id, conditions, urgent_at, opened_at, claimed_by, flagged_posts, last_posted_at
from consented_cases
where closed_at is null
order by urgent_at nulls last, 'suicide_risk' = any (conditions) desc, strength desc, id;

-- name: find_case(case_id)^
select * from consented_cases where id = :case_id;

-- name: earlier_cases(participant, before)
select id, closed_at, outcome, note from consented_cases
where participant = :participant and id < :before
order by id desc;

-- name: posts_of_case(case_id, participant, most)
-- The urgent first, then the newest. A post whose text has expired is still listed.
select
    post.post, posted_at, platform, state = 'superseded' as edited, urgent,
    prepared_posts.sealed as prepared, evidence.sealed as evidence,
    (
        select jsonb_object_agg(target, probability) from scores
        where (revision, model_version) = (post.id, case_posts.model_version)
            and scores.flagged and not experimental
    ) as flags
from case_posts
join consented_revisions as post on post.id = revision and participant = :participant
left join prepared_posts on prepared_posts.revision = post.id
left join evidence on (evidence.revision, evidence.model_version) = (post.id, case_posts.model_version)
where case_id = :case_id and flagged and reviewable
order by urgent desc, posted_at desc
limit :most;

-- name: own_weeks(participant, weeks, for_review)
-- A reviewer sees held scores too: an urgent case does not wait for the quality gate.
select
    target as condition, date_trunc('week', posted_at)::date as week, count(*) as posts,
    count(*) filter (where flagged) as flagged
from consented_posts as post
join scores as score on (score.revision, score.model_version) = (post.id, post.model_version)
join runs on runs.id = score.run
where participant = :participant and flagged is not null and not experimental
    and posted_at >= date_trunc('week', now()) - make_interval(weeks => :weeks - 1)
    and case when :for_review then reviewable else gate <> 'held' end
group by 1, 2;

-- name: recently_at_risk(participant, days)$
select exists (
    select from consented_posts as post
    join scores as score on (score.revision, score.model_version) = (post.id, post.model_version)
    where participant = :participant and target = 'suicide_risk' and flagged
        and written_at > now() - make_interval(days => :days)
);

-- name: pass_case(case_id, holder, to)!
-- An urgent one that is handed back is announced again.
update cases
set claimed_by = :to, claimed_at = case when :to::text is not null then now() end,
    notified_at = case when :to::text is not null then notified_at end,
    escalated_at = case when :to::text is not null then escalated_at end
where id = :case_id and closed_at is null and claimed_by is not distinct from :holder;

-- name: hand_back_cases(holder)!
update cases set claimed_by = null, claimed_at = null, notified_at = null, escalated_at = null
where claimed_by = :holder and closed_at is null;

-- name: close_case(case_id, outcome, note)!
update cases set closed_at = now(), outcome = :outcome, note = :note where id = :case_id;

-- name: erase_withdrawn_cases()!
-- Those whose posts are all erased, and those from before a withdrawal of `review` that has lapsed.
delete from cases
where not exists (select from case_posts where case_id = cases.id and flagged) or exists (
    select from permissions cross join deployment
    where participant = cases.participant and scope = 'review' and refusal is not null
        and withdrawn_at + make_interval(days => grace_days) <= now()
);

-- name: judged_cases(model_version, since, until, confirming)
-- For each person and condition, their latest case that a reviewer could judge.
select distinct on (participant, condition) participant, condition, outcome = any (:confirming) as confirmed
from consented_cases cross join unnest(conditions) as condition
where model_version = :model_version and outcome <> 'not reached'
    and closed_at::date between :since and :until
order by participant, condition, closed_at desc;
