-- Who may use the web app, and what waits there for a participant's yes.

create table users (
    id bigint generated always as identity primary key,
    role text not null check (role in ('participant', 'guardian', 'reviewer', 'coordinator', 'api')),
    participant uuid references participants on delete cascade,
    name text unique,
    login uuid unique,
    password text,
    revoked_at timestamptz,
    unique (participant, role),
    check ((participant is not null) = (role in ('participant', 'guardian'))),
    check ((participant is null) = (name is not null))
);
comment on column users.name is 'Of staff, for the audit log.';
comment on column users.login is 'A keyed hash of the name that they sign in with.';
comment on column users.password is 'An Argon2 hash. Null until they have joined.';

create table credentials (
    hash uuid primary key,
    user_id bigint not null references users on delete cascade,
    participant uuid references participants on delete cascade,
    kind text not null check (kind in ('invitation', 'session', 'token')),
    expires_at timestamptz not null
);
create index on credentials (user_id);
create index on credentials (participant) where participant is not null;
comment on column credentials.hash is 'A keyed hash of the secret, which is itself never stored.';

create table previews (
    id bigint generated always as identity primary key,
    participant uuid not null references participants on delete cascade,
    message bytea not null,
    uploaded_at timestamptz not null default now()
);
alter table previews alter message set storage external;
create index on previews (participant);
comment on table previews is 'Sealed posts from an uploaded export that are not yet donated.';
