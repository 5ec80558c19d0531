-- A year of posts in the order of their dates, so that one person's rows lie far apart on the disk.
select setseed(0);
insert into model_versions (id, manifest, targets, calibrated, base_rates, meaning)
values ('made up', '{{}}', '[]', true, '{{}}', 'content');
insert into runs (kind, model_version, gate) select 'nightly', 'made up', 'passed' from generate_series(1, 365);
insert into participants (id, key_id, data_key, identity)
select md5(n::text)::uuid, gen_random_uuid(), '', '' from generate_series(0, {people} - 1) as n;
insert into consent_events (participant, actor, action, scopes, occurred_at, birth_date)
select id, actor, 'grant', '{{text,images,review}}', now() - interval '366 days', current_date - 15 * 365
from participants cross join unnest(array['participant', 'guardian']) as actor;
insert into donations select id, now() from participants;
insert into outcomes
select id, 'PHQ-9', current_date - 90 * n, 'depression', random() * 27, false
from participants cross join generate_series(0, 3) as n;
set session_replication_role = replica;
insert into revisions (
    participant, post, digest, words, platform, posted_at, written_at, length, whole, scopes, used,
    state, run, model_version
)
select
    md5(floor(random() * {people})::text)::uuid, post, post, post, 'reddit', at, at, 40, true,
    '{{text}}', '{{text}}', 'scored', 1 + n * 365 / {posts}, 'made up'
from generate_series(0::bigint, {posts} - 1) as n, lpad(to_hex(n), 32, '0') as hex, cast(hex as uuid) as post,
    lateral (select now() - interval '365 days' * (1 - n::float / {posts}) as at) as moment;
insert into scores (revision, model_version, target, experimental, run, scopes, probability, flagged)
select id, 'made up', target, false, run, '{{text}}', random() ^ 3, random() < 0.05
from revisions cross join unnest(array['anxiety', 'depression', 'stress', 'suicide_risk']) as target;
set session_replication_role = origin;
