-- Where posts come from: donations, and linked Reddit accounts.

create table donations (
    participant uuid primary key references participants on delete cascade,
    donated_at timestamptz not null
);
comment on table donations is 'When a source last offered anything of theirs.';

create table collected_files (
    fingerprint uuid primary key,
    run bigint not null references runs,
    whole boolean not null
);
comment on table collected_files is
    'Keyed hashes of what has been read from the drop folder. What was taken whole is then deleted.';

create table reddit_invitations (
    participant uuid primary key references participants on delete cascade,
    state uuid not null unique,
    expires_at timestamptz not null
);
comment on column reddit_invitations.state is 'A keyed hash of the single-use OAuth state.';

create table reddit_accounts (
    participant uuid primary key references participants on delete cascade,
    account uuid not null unique,
    name bytea not null,
    token bytea,
    state text not null default 'linked' check (state in ('linked', 'suspended', 'revoked')),
    read_until timestamptz,
    linked_at timestamptz not null default now()
);
comment on column reddit_accounts.account is 'A keyed hash of Reddit''s id for the account.';
comment on column reddit_accounts.read_until is 'The cursor: all that is older has been offered.';

create table reddit_items (
    post uuid primary key,
    participant uuid not null references participants on delete cascade,
    fullname bytea not null
);
create index on reddit_items (participant);
comment on table reddit_items is 'Reddit''s id for each post, sealed, to learn of its deletion.';
