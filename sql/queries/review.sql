-- name: count_evidence(days, recent_days, fewest, unknown)
-- For each person and condition, the posts that no closed case has weighed, and the base rates of
-- the versions that scored them. `unknown` stands in for a version that has none.
select
    participant, condition, max(model_version) as model_version,
    count(*) as posts,
    count(*) filter (where flagged) as flagged,
    count(*) filter (where recent) as recent_posts,
    count(*) filter (where recent and flagged) as recent_flagged,
    avg(coalesce((base_rates -> 0)::float, (:unknown::float[])[1])) as usual,
    avg(coalesce((base_rates -> 1)::float, (:unknown::float[])[2])) as sensitivity
from (
    select *, posted_at > now() - make_interval(days => :recent_days) as recent
    from reviewable_scores
    where released and flagged is not null and posted_at > now() - make_interval(days => :days)
) as score
where not exists (
    select from case_posts join cases on cases.id = case_id
    where post = score.post and closed_at is not null
)
group by participant, condition
having count(*) filter (where flagged) >= :fewest;

-- name: perhaps_in_a_lane(days)
-- By an index, so that it can be asked each minute. Consent is for `posts_in_a_lane` to check.
select distinct participant
from scores join revisions on id = revision
where lane is not null and written_at > now() - make_interval(days => :days);

-- name: posts_in_a_lane(participants, days, second_opinion_days)
-- For each person, the posts that are news. An edit is none, unless it moves its post up a lane.
with found as (
    select participant, revision, post, condition, model_version, lane = 'urgent' and not (
        written_at < now() - make_interval(days => :second_opinion_days) and exists (
            select from revisions as same
            join scores as earlier on earlier.revision = same.id
            join model_versions as version on version.id = earlier.model_version
            where (same.post, same.words) = (score.post, score.words) and earlier.run <= score.run
                and (earlier.revision, earlier.model_version) <> (score.revision, score.model_version)
                and not shadow and target = 'suicide_risk'
                and (same.id = score.revision or (same.early_rules and flagged))
        )
    ) as urgent
    from reviewable_scores as score
    where lane is not null and written_at > now() - make_interval(days => :days)
        and participant = any (:participants::uuid[])
)
select
    participant, max(model_version) as model_version, array_agg(distinct condition) as conditions,
    coalesce(array_agg(revision) filter (where urgent), '{}') as urgent,
    coalesce(array_agg(revision) filter (where not urgent), '{}') as prompt
from found
where not exists (
    select from case_posts as known join cases on cases.id = case_id
    where known.post = found.post and (
        known.urgent or (known.prompt and not found.urgent)
        or (known.revision = found.revision and flagged and closed_at is not null)
    )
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

-- name: add_case_posts(case_id, days, urgent, prompt)!
-- A post that turns flagged or moves up a lane gets a new id, so that a reviewer must see it.
insert into case_posts as known (case_id, revision, post, model_version, flagged, urgent, prompt)
select
    cases.id, revision, post, score.model_version,
    bool_or(lane is not null or (flagged and condition = any (conditions))),
    revision = any (:urgent::bigint[]), revision = any (:prompt::bigint[])
from cases
join reviewable_scores as score using (participant)
where cases.id = :case_id and (revision = any (:urgent::bigint[] || :prompt::bigint[]) or (
    released and posted_at > now() - make_interval(days => :days) and not exists (
        select from case_posts join cases as earlier on earlier.id = case_id
        where post = score.post and earlier.closed_at is not null
    )
))
group by cases.id, revision, post, score.model_version
on conflict (revision, case_id) do update
set id = default, flagged = true, urgent = known.urgent or excluded.urgent,
    prompt = known.prompt or excluded.prompt, model_version = excluded.model_version
where excluded.flagged > known.flagged or excluded.urgent > known.urgent
    or excluded.prompt > known.prompt;

-- name: drop_case(case_id)!
delete from cases where id = :case_id;

-- name: make_urgent(case_id)!
-- It goes back to the queue, since whoever holds it may be off duty. A running deadline stands.
update cases
set urgent_at = coalesce(case when claimed_by is null then urgent_at end, now()),
    notified_at = null, escalated_at = null, claimed_by = null, claimed_at = null
where id = :case_id;

-- name: make_prompt(case_id)!
update cases set prompt_at = coalesce(prompt_at, now()) where id = :case_id;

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

-- name: plant_drill(run, model_version, revisions)$
-- A made-up adult who grants review, with scored posts. Only in a transaction that is rolled back.
with person as (
    insert into participants (id, key_id, data_key, identity)
    values (gen_random_uuid(), gen_random_uuid(), '', '') returning id
), consent as (
    insert into consent_events (participant, actor, action, scopes, occurred_at, birth_date)
    select id, 'participant', 'grant', '{text,review}', now() - interval '1 day', '1970-01-01' from person
), run as (
    insert into runs (id, kind, model_version) overriding system value values (:run, 'drill', :model_version)
), posts as (
    insert into revisions (
        id, participant, post, digest, words, platform, posted_at, written_at, length, whole, scopes,
        used, state, run, model_version
    ) overriding system value
    select
        revision, id, gen_random_uuid(), id, id, 'drill', now(), now(), 0, true, '{text}', '{text}',
        'scored', :run, :model_version
    from person cross join unnest(:revisions::bigint[]) as revision
)
select id from person;

-- name: anyone_reviewed()$
select exists (select from permissions where scope = 'review' and refusal is null);

-- name: clock()$
select clock_timestamp();

-- name: count_cases(run)^
select
    count(*) as waiting,
    count(*) filter (where greatest(opened_at, urgent_at, prompt_at) >= (select started_at from runs where id = :run)) as opened,
    count(*) filter (where urgent_at is not null) as urgent,
    count(*) filter (where lane = 'prompt') as prompt,
    count(*) filter (where urgent_at is not null and notified_at is null and claimed_by is null) as untold,
    (select calibrated from runs join model_versions as v on v.id = model_version where runs.id = :run) as calibrated
from consented_cases
where closed_at is null;

-- name: case_queue()
select id, conditions, lane, due_on, urgent_at, opened_at, claimed_by, flagged_posts, last_posted_at
from consented_cases
where closed_at is null
order by urgent_at nulls last, prompt_at nulls last, 'suicide_risk' = any (conditions) desc, strength desc, id;

-- name: find_case(case_id)^
select * from consented_cases where id = :case_id;

-- name: earlier_cases(participant, before)
select id, closed_at, outcome, note from consented_cases
where participant = :participant and id < :before
order by id desc;

-- name: posts_of_case(case_id, participant, most)
-- The urgent first, then the prompt, then the newest. A post whose text has expired is still listed.
select
    post.post, posted_at, platform, state = 'superseded' as edited, urgent, prompt,
    prepared_posts.sealed as prepared, evidence.sealed as evidence,
    (
        select jsonb_object_agg(target, probability) from scores
        where (revision, model_version) = (post.id, case_posts.model_version)
            and (lane is not null or (coalesce(counted, scores.flagged) and not experimental))
    ) as flags
from case_posts
join consented_revisions as post on post.id = revision and participant = :participant
left join prepared_posts on prepared_posts.revision = post.id
left join evidence on (evidence.revision, evidence.model_version) = (post.id, case_posts.model_version)
where case_id = :case_id and flagged and reviewable
order by urgent desc, prompt desc, posted_at desc
limit :most;

-- name: own_weeks(participant, weeks, for_review)
-- A reviewer sees held scores too: an urgent case does not wait for the quality gate.
select
    target as condition, date_trunc('week', posted_at)::date as week, count(*) as posts,
    count(*) filter (where coalesce(counted, flagged)) as flagged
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
    where participant = :participant
        and (lane is not null or (target = 'suicide_risk' and coalesce(counted, flagged)))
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
