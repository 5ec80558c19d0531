-- Posts on their way to scores, and the account of what became of each.

create table model_versions (
    id text primary key,
    manifest jsonb not null,
    targets jsonb not null,
    calibrated boolean not null,
    choice jsonb,
    shadow boolean not null default false,
    created_at timestamptz not null default now()
);
comment on column model_versions.id is 'A hash of the manifest of all that shapes a score.';
comment on column model_versions.choice is 'The settings and calibration that build it again.';
comment on column model_versions.shadow is 'Whether it scores each night beside the current one.';

create table promotions (
    id bigint generated always as identity primary key,
    model_version text not null references model_versions,
    promoted_at timestamptz not null default now(),
    rolled_back_at timestamptz
);

create view promoted as
select model_version from promotions where rolled_back_at is null order by id desc limit 1;

create table runs (
    id bigint generated always as identity primary key,
    kind text not null,
    model_version text references model_versions,
    started_at timestamptz not null default now(),
    finished_at timestamptz,
    gate text not null default 'open' check (gate in ('open', 'passed', 'held', 'released'))
);
comment on column runs.gate is 'Analysts see its scores once it has passed, or has been released.';

create table revisions (
    id bigint generated always as identity primary key,
    participant uuid not null references participants on delete cascade,
    post uuid not null,
    digest uuid not null,
    words uuid not null,
    platform text not null,
    posted_at timestamptz not null,
    written_at timestamptz not null,
    landed_at timestamptz not null default now(),
    length integer not null,
    whole boolean not null,
    scopes scope[] not null,
    used scope[],
    state text not null check (state in ('waiting', 'scored', 'skipped', 'failed', 'superseded')),
    reason text not null default '',
    run bigint not null references runs,
    model_version text references model_versions,
    unique (post, digest)
);
create unique index one_current_revision on revisions (post) where state <> 'superseded';
create index on revisions (participant);
create index on revisions (run);
comment on table revisions is 'One row for each distinct content that a post has had.';
comment on column revisions.post is 'A keyed hash of participant, platform and post id.';
comment on column revisions.digest is 'A keyed hash of the content.';
comment on column revisions.words is 'A keyed hash of the text alone.';
comment on column revisions.length is 'The number of words that were typed.';
comment on column revisions.whole is 'False if one of its images was set aside at the source.';
comment on column revisions.scopes is 'The scopes that its content falls under.';
comment on column revisions.used is 'The scopes that its scores rest on.';
comment on column revisions.run is 'The run that landed it, or later settled it.';
comment on column revisions.model_version is 'The version whose scores are current for it.';

create table inbox (
    revision bigint primary key references revisions on delete cascade,
    message bytea not null,
    images integer not null,
    turn integer not null,
    attempts integer not null default 0,
    lease uuid,
    available_at timestamptz not null default '-infinity'
);
alter table inbox alter message set storage external;  -- ciphertext does not compress
create index on inbox (turn, revision);
create index on inbox (lease) where lease is not null;
comment on table inbox is 'Raw text and images, sealed, until they are scored.';
comment on column inbox.turn is 'Low goes first: everyone''s recent posts in turns, and then the older.';
comment on column inbox.available_at is 'When its lease runs out. Infinity for a failed post.';

create table prepared_posts (
    revision bigint primary key references revisions on delete cascade,
    sealed bytea not null,
    prepared_at timestamptz not null default now()
);
comment on table prepared_posts is 'Anonymized text and captions, sealed.';

create table scores (
    revision bigint not null references revisions on delete cascade,
    model_version text not null references model_versions,
    target text not null,
    experimental boolean not null,
    run bigint not null references runs,
    scopes scope[] not null,
    probability double precision check (probability between 0 and 1),
    flagged boolean,
    label text,
    probabilities jsonb,
    value double precision,
    reason text,
    intent boolean,
    primary key (revision, model_version, target),
    constraint result_or_reason check ((reason is null) = (num_nonnulls(probability, label, value) > 0))
);
create index on scores (run);
create trigger append_only before update or delete on scores
for each row execute function forbid_change();
comment on column scores.intent is 'For suicide risk: the evidence states it outright.';
comment on column scores.scopes is 'The scopes that this score used.';

create table evidence (
    revision bigint not null references prepared_posts on delete cascade,
    model_version text not null references model_versions,
    sealed bytea not null,
    primary key (revision, model_version)
);
comment on table evidence is 'The sentences behind each flag, sealed. They expire with the text.';

create table tallies (
    run bigint not null references runs,
    state text not null,
    reason text not null,
    posts bigint not null
);
create index on tallies (run);
comment on table tallies is 'Counts of posts offered, and of those that leave no row of their own.';

create table problems (
    id bigint generated always as identity primary key,
    run bigint not null references runs,
    participant uuid references participants on delete cascade,
    place text not null,
    cause text not null
);
create index on problems (run);
create index on problems (participant) where participant is not null;
comment on table problems is 'Where each thing that was set aside lies, and why. Never its content.';

create table kafka_offsets (
    topic_id uuid not null,
    partition integer not null,
    topic text not null,
    published bigint not null default 0,
    landed bigint not null default 0,
    primary key (topic_id, partition)
);
comment on table kafka_offsets is
    'The next offset to be written and to be landed. By id: a topic made anew starts again at zero.';
