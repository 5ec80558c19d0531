-- What a language model wrote about a flagged post, when someone asked.

create table explanations (
    revision bigint not null references prepared_posts on delete cascade,
    written_by text not null,
    sealed bytea not null,
    written_at timestamptz not null default now(),
    primary key (revision, written_by)
);
comment on table explanations is 'Model-written, checked by nobody, anonymized and sealed.';
comment on column explanations.written_by is 'The model version that wrote it.';
