-- name: known_revisions(posts)
-- `early` is what release 0.2.0 kept of its words.
select
    id, post, digest, words, posted_at, written_at, whole, state, early_rules,
    case when early_rules then (select sealed from prepared_posts where revision = id) end as early
from revisions
where post = any (:posts::uuid[]);

-- name: make_way(revisions)!
-- So that the same content can land again, as the post's next revision.
update revisions set digest = gen_random_uuid() where id = any (:revisions::bigint[]);

-- name: free_superseded(revisions)
-- A post may be taken again as it was, if what replaced it only added a scope that is now withdrawn.
delete from revisions as earlier
where id = any (:revisions::bigint[]) and not exists (
    select from revisions as current
    where post = earlier.post and state <> 'superseded' and not (words = earlier.words and exists (
        select from permissions
        where participant = current.participant and scope = any (used) and refusal = 'withdrawn'
            and scope <> all (earlier.scopes)
    ))
)
returning id;

-- name: supersede(revisions)!
with unqueued as (delete from inbox where revision = any (:revisions::bigint[]))
update revisions set state = 'superseded', reason = '' where id = any (:revisions::bigint[]);

-- name: land(run, revisions, messages)!
-- `messages` runs parallel to the JSON array `revisions`. Only waiting ones keep their content.
with arrived as (
    select *
    from rows from (
        json_to_recordset(:revisions) as (
            participant uuid, post uuid, digest uuid, words uuid, platform text,
            posted_at timestamptz, written_at timestamptz, whole boolean, scopes scope[],
            state text, images integer, length integer, turn integer
        ),
        unnest(:messages::bytea[])
    ) as arrival (
        participant, post, digest, words, platform, posted_at, written_at, whole, scopes, state,
        images, length, turn, message
    )
), stored as (
    insert into revisions (
        participant, post, digest, words, platform, posted_at, written_at, whole, scopes, state,
        length, run
    )
    select
        participant, post, digest, words, platform, posted_at, written_at, whole, scopes, state,
        length, :run
    from arrived
    returning id, post, digest
)
insert into inbox (revision, message, images, turn)
select id, message, images, turn from stored join arrived using (post, digest) where state = 'waiting';

-- name: note_published(topic_id, topic, partition, published)*!
insert into kafka_offsets as known (topic_id, topic, partition, published)
values (:topic_id, :topic, :partition, :published)
on conflict (topic_id, partition) do update
set published = greatest(known.published, excluded.published);

-- name: become_lander()!
-- One lander at a time: the lock is held until this connection closes.
select pg_advisory_lock(hashtextextended('firstlight lander', 0));

-- name: offsets(topic)
select topic_id, partition, published, landed from kafka_offsets where topic = :topic;

-- name: note_landed(topic_id, partition, landed)*!
update kafka_offsets set landed = :landed, published = greatest(published, :landed)
where (topic_id, partition) = (:topic_id, :partition);

-- name: reset_offsets(topic_id, partition, landed, published)!
update kafka_offsets set landed = :landed, published = :published
where (topic_id, partition) = (:topic_id, :partition);
