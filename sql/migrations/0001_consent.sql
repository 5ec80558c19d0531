-- Who takes part, and what each of them allows.

create table deployment (
    only_row boolean primary key default true check (only_row),
    id uuid not null default gen_random_uuid(),
    identity_key bytea not null,
    setting text not null default 'research',
    age_of_majority integer not null default 18,
    minimum_age integer not null default 13,
    grace_days integer not null default 30,
    retention_days integer not null default 365,
    donation_days integer not null default 45,
    as_of timestamptz not null default 'infinity'
);
comment on column deployment.as_of is
    'Lets the audit report see past consent, in a transaction that it rolls back.';
comment on column deployment.identity_key is 'Makes every pseudonym. Wrapped by the master key.';

create table participants (
    id uuid primary key,
    key_id uuid not null unique,
    data_key bytea not null,
    identity bytea not null,
    groups jsonb not null default '{}'
);
comment on table participants is 'Every row of personal data hangs from here, by cascading keys.';
comment on column participants.id is 'A keyed hash of the roster id.';
comment on column participants.data_key is 'Seals all that they wrote. Wrapped by the master key.';
comment on column participants.identity is 'Roster id, name and contact, sealed.';

create type scope as enum ('text', 'images', 'faces', 'voice', 'review', 'training');

create table consent_events (
    id bigint generated always as identity primary key,
    participant uuid not null references participants on delete cascade,
    actor text not null check (actor in ('participant', 'guardian', 'study')),
    action text not null check (action in ('grant', 'withdraw', 'stop', 'complete')),
    scopes scope[] not null,
    occurred_at timestamptz not null,
    birth_date date check ((birth_date is not null) = (action = 'grant')),
    form_version text,
    posts_from timestamptz,
    ends_at timestamptz,
    online boolean not null default false,
    recorded_at timestamptz not null default now(),
    ledger_entry uuid unique
);
create index on consent_events (participant);
comment on column consent_events.online is 'A grant that was made in the web app, and is in no roster.';

-- Rows may only go with their participant, by the cascade.
create function forbid_change() returns trigger language plpgsql as $$
begin
    if tg_op = 'DELETE' and pg_trigger_depth() > 1 then
        return old;
    end if;
    raise exception '% is append-only', tg_table_name;
end $$;

create trigger append_only before update or delete on consent_events
for each row execute function forbid_change();

create view grants as
select *, tstzrange(starts_at, greatest(starts_at, least(ends_at, replaced_at, 'infinity'))) as period
from (
    select
        *,
        coalesce(posts_from, date_trunc('day', occurred_at, 'UTC')) as starts_at,
        lead(occurred_at) over (partition by participant, actor order by occurred_at) as replaced_at
    from (
        select distinct on (participant, actor, occurred_at) *
        from consent_events
        where action = 'grant' and occurred_at <= (select as_of from deployment)
        order by participant, actor, occurred_at, id desc
    ) as corrected
) as ordered;
comment on view grants is
    'Each signed form as last corrected, with the post dates that it covers until the next form.';

create view permissions as
select
    person.id as participant,
    scope,
    case
        when own.occurred_at <= withdrawal.at then 'withdrawn'
        when scope <> all (own.scopes) then 'scope not granted'
        when scope in ('faces', 'voice') and rules.setting in ('school', 'workplace')
            then 'not allowed in this setting'
        when own.occurred_at < age.old_enough_at then 'under the minimum age'
        when own.occurred_at >= age.of_age_at then null
        when least(now(), rules.as_of) >= age.of_age_at then 'came of age'
        when guardian.id is null or guardian.occurred_at <= withdrawal.at then 'no guardian consent'
        when scope <> all (guardian.scopes) then 'no guardian consent'
    end as refusal,
    (
        coalesce(signed.as_adult, '{}') + coalesce(signed.by_participant * signed.by_guardian, '{}')
    ) * tstzmultirange(
        tstzrange(greatest(own.posts_from, age.old_enough_at), null) * tstzrange(null, own.ends_at)
    ) as covers,
    case
        when ending.occurred_at >= own.occurred_at
            or (own.occurred_at < age.of_age_at and ending.occurred_at >= guardian.occurred_at)
        then case ending.action when 'stop' then 'stopped' else 'completed' end
    end as ended,
    nullif(withdrawal.at, '-infinity') as withdrawn_at,
    age.of_age_at,
    own.occurred_at < age.of_age_at as as_minor
from participants as person
cross join (select * from deployment limit 1) as rules
cross join unnest(enum_range(null::scope)) as scope
cross join lateral (
    select * from grants
    where participant = person.id and actor = 'participant' and replaced_at is null
) as own
left join lateral (
    select * from grants
    where participant = person.id and actor = 'guardian' and replaced_at is null
) as guardian on true
cross join lateral (
    -- Where two forms give two birth dates, the younger one holds.
    select
        (max(birth_date) + make_interval(years => age_of_majority)) at time zone 'UTC' as of_age_at,
        (max(birth_date) + make_interval(years => minimum_age)) at time zone 'UTC' as old_enough_at
    from grants
    where participant = person.id and actor = 'participant'
) as age
cross join lateral (
    select coalesce(max(occurred_at), '-infinity') as at
    from consent_events
    where participant = person.id and action = 'withdraw' and scope = any (scopes)
        and occurred_at <= rules.as_of
) as withdrawal
left join lateral (
    select action, occurred_at
    from consent_events
    where participant = person.id and action in ('stop', 'complete') and occurred_at <= rules.as_of
    order by occurred_at desc
    limit 1
) as ending on true
cross join lateral (
    select
        range_agg(period) filter (where actor = 'participant') as by_participant,
        range_agg(period) filter (where actor = 'guardian') as by_guardian,
        range_agg(period) filter (
            where actor = 'participant' and occurred_at >= age.of_age_at
        ) as as_adult
    from grants
    where participant = person.id and scope = any (scopes) and occurred_at > withdrawal.at
) as signed;
comment on view permissions is
    'The one definition of consent: a scope may be used now for a post if refusal is null and '
    'covers contains the times of the post and of its last edit. New posts also need ended null.';

create view erasures_due as
select participant, make_interval(days => max(grace_days)) + greatest(max(withdrawn_at), (
    select max(recorded_at) from consent_events as event
    where event.participant = permissions.participant and action = 'grant'
)) as erase_at
from permissions cross join deployment
where participant in (select participant from consent_events where action = 'withdraw')
group by participant
having bool_and(coalesce(
    refusal in ('scope not granted', 'not allowed in this setting')
        or (withdrawn_at is not null and refusal <> 'came of age'),
    false
));
comment on view erasures_due is
    'Those who have withdrawn all that they had granted, and have given no consent since that counts.';
