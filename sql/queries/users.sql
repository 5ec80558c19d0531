-- name: add_staff(name, role, login)$
insert into users (name, role, login) values (:name, :role, :login) on conflict do nothing returning id;

-- name: staff()
select id, name, role, password is not null as joined, revoked_at, (
    select max(expires_at) from credentials where user_id = id and kind = 'token'
) as token_expires_at
from users where participant is null order by name;

-- name: member_user(participant, role)$
insert into users (participant, role) values (:participant, :role)
on conflict (participant, role) do update set role = excluded.role
returning id;

-- name: members()
select participant, role, password is not null as joined, exists (
    select from credentials where user_id = id and kind = 'invitation' and expires_at > now()
) as invited
from users where participant is not null;

-- name: shut_out(user_id, revoked)!
with gone as (delete from credentials where user_id = :user_id)
update users set password = null, revoked_at = case when :revoked then now() end where id = :user_id;

-- name: add_credential(hash, user_id, kind, lifetime)!
insert into credentials
select :hash, id, participant, :kind, now() + :lifetime from users where id = :user_id;

-- name: holder_of(hash, kind)^
select users.id, role, name, users.participant, password
from credentials join users on users.id = user_id
where hash = :hash and kind = :kind and expires_at > now() and revoked_at is null;

-- name: drop_credential(hash)!
delete from credentials where hash = :hash;

-- name: find_login(login)^
select id, password from users where login = :login and revoked_at is null;

-- name: set_password(user_id, login, password)!
with gone as (delete from credentials where user_id = :user_id)
update users set password = :password, login = coalesce(:login, login) where id = :user_id;

-- name: expire_web_data()!
with gone as (delete from credentials where expires_at < now())
delete from previews where uploaded_at < now() - interval '1 day';

-- name: own_choices(participant, actor)^
-- What this one of the two has granted and not since withdrawn, whatever the other has done.
select
    array(
        select scope::text from grants join permissions using (participant)
        where participant = :participant and actor = :actor and replaced_at is null
            and scope = any (scopes) and occurred_at > coalesce(withdrawn_at, '-infinity')
            and refusal is distinct from 'came of age'
        order by scope
    ) as scopes,
    min(of_age_at) > now() as minor,
    min(ended) as ended,
    (select max(id) from consent_events where participant = :participant) as newest,
    (select setting in ('school', 'workplace') from deployment) as restricted
from permissions where participant = :participant;

-- name: check_in_run(model_version)$
-- Check-ins share a run, until a night takes it through the quality gate.
with found as (
    select max(id) as id from runs
    where kind = 'check-in' and gate = 'open' and model_version = :model_version
), started as (
    insert into runs (kind, model_version) select 'check-in', :model_version from found where id is null
    returning id
)
select coalesce((select id from started), id) from found;

-- name: add_previews(participant, messages)!
insert into previews (participant, message) select :participant, unnest(:messages::bytea[]);

-- name: previews(participant, after, most)
select id, message from previews
where participant = :participant and id > :after and uploaded_at > now() - interval '1 day'
order by id limit :most;

-- name: count_previews(participant)$
select count(*) from previews where participant = :participant and uploaded_at > now() - interval '1 day';

-- name: drop_previews(participant, ids)!
-- Those, or else all.
delete from previews
where participant = :participant and (:ids::bigint[] is null or id = any (:ids::bigint[]));

-- name: reddit_state(participant)$
select state from reddit_accounts where participant = :participant;
