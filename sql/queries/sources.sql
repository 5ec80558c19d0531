-- name: note_donations(participants)!
insert into donations
select id, now() from participants where id = any (:participants::uuid[]) order by id
on conflict (participant) do update set donated_at = excluded.donated_at;

-- name: overdue_donors()
-- Those from whom posts may be taken today, and from whom none has come for too long.
select id, key_id, data_key, identity, donated_at
from participants as person
left join donations on participant = id
where coalesce(donated_at, (select min(occurred_at) from consent_events where participant = person.id))
        < now() - make_interval(days => (select donation_days from deployment))
    and exists (
        select from permissions
        where participant = person.id and scope in ('text', 'images', 'voice')
            and refusal is null and ended is null and covers @> now()
    );

-- name: collected(fingerprint)^
select whole from collected_files where fingerprint = :fingerprint;

-- name: note_collected(fingerprint, run, whole)!
insert into collected_files values (:fingerprint, :run, :whole) on conflict do nothing;

-- name: forget_collected(fingerprint)!
-- One, or else all that were taken whole.
delete from collected_files where fingerprint = :fingerprint or (:fingerprint::uuid is null and whole);

-- name: invite_to_reddit(participant, state, days)!
insert into reddit_invitations values (:participant, :state, now() + make_interval(days => :days))
on conflict (participant) do update set state = excluded.state, expires_at = excluded.expires_at;

-- name: take_reddit_invitation(state)$
delete from reddit_invitations where state = :state and expires_at > now() returning participant;

-- name: link_reddit(participant, account, name, token)!
-- The same account keeps its cursor.
insert into reddit_accounts as known (participant, account, name, token)
values (:participant, :account, :name, :token)
on conflict (participant) do update
set account = excluded.account, name = excluded.name, token = excluded.token, state = 'linked',
    read_until = case when known.account = excluded.account then known.read_until end,
    linked_at = now();

-- name: reddit_accounts()
-- Those read longest ago come first, so a night that is cut short is not always short for the same.
select
    person.id, key_id, data_key, identity, account, name, token, state, read_until,
    (
        select min(lower(covers))
        from permissions
        where participant = person.id and scope in ('text', 'images')
            and refusal is null and ended is null
    ) as posts_from
from reddit_accounts
join participants as person on person.id = participant
order by read_until nulls first;

-- name: set_reddit_state(participant, state)!
update reddit_accounts
set state = :state, token = case when :state <> 'revoked' then token end
where participant = :participant;

-- name: advance_reddit(participant, read_until)!
update reddit_accounts set read_until = :read_until, state = 'linked'
where participant = :participant and token is not null;

-- name: note_reddit_items(participant, posts, fullnames)!
insert into reddit_items (post, participant, fullname)
select post, id, fullname
from participants cross join unnest(:posts::uuid[], :fullnames::bytea[]) as item (post, fullname)
where id = :participant
on conflict do nothing;

-- name: reddit_items(participant)
select item.post, fullname, written_at, coalesce(whole, false) as whole
from reddit_items as item
left join revisions on revisions.post = item.post and state <> 'superseded'
where item.participant = :participant;

-- name: register_state()$
select max(id) from consent_events;
