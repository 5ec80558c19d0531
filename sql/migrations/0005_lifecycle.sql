-- What must outlive a participant's data: the audit log, and the tombstones.

create table audit_log (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    operator text not null
        default coalesce(current_setting('firstlight.operator', true), session_user),
    action text not null,
    participant uuid,
    detail jsonb not null default '{}'
);
create index on audit_log (participant);
create trigger append_only before update or delete or truncate on audit_log
for each statement execute function forbid_change();
comment on table audit_log is 'Who did what to whose data. No words, name or birth date.';

-- A trigger, so that no way of changing consent can miss the log.
create function audit_consent() returns trigger language plpgsql set search_path from current as $$
begin
    insert into audit_log (action, participant, detail)
    values (new.action, new.participant, jsonb_strip_nulls(jsonb_build_object(
        'by', new.actor, 'scopes', nullif(new.scopes, '{}'), 'form', new.form_version,
        'dated', (new.occurred_at at time zone 'UTC')::date
    )));
    return null;
end $$;

create trigger audited after insert on consent_events
for each row execute function audit_consent();

create table ledger (
    id uuid primary key,
    at timestamptz not null,
    kind text not null check (kind in ('withdraw', 'stop', 'complete', 'erase', 'delete')),
    participant uuid,
    actor text,
    scopes scope[] not null,
    key_id uuid,
    post uuid
);
create index on ledger (participant) where participant is not null;
create index on ledger (key_id) where key_id is not null;
create index on ledger (post) where post is not null;
comment on table ledger is
    'The entries of the ledger file that have been applied. They are also the tombstones.';

create table ledger_marks (
    mark text primary key
);
comment on table ledger_marks is
    'Hashes of ledger files that have been applied to their end. A restore loses the later ones.';
