-- name: lock(name)!
-- Wait for a named lock, and hold it until the transaction ends.
select pg_advisory_xact_lock(hashtextextended('firstlight ' || :name, 0));

-- name: schema_exists()$
select to_regclass('firstlight.migrations') is not null;

-- name: create_schema#
create schema if not exists firstlight;
create table if not exists migrations (
    name text primary key,
    applied_at timestamptz not null default now()
);

-- name: applied_migrations()
select name from migrations;

-- name: record_migration(name)!
insert into migrations (name) values (:name);

-- name: deployment()^
select * from deployment;

-- name: set_policy(setting, age_of_majority, minimum_age, grace_days, retention_days, donation_days)!
update deployment set
    setting = coalesce(:setting, setting),
    age_of_majority = coalesce(:age_of_majority, age_of_majority),
    minimum_age = coalesce(:minimum_age, minimum_age),
    grace_days = coalesce(:grace_days, grace_days),
    retention_days = coalesce(:retention_days, retention_days),
    donation_days = coalesce(:donation_days, donation_days);

-- name: create_deployment(identity_key)!
insert into deployment (identity_key) values (:identity_key);

-- name: name_analyst(role, verifier)!
-- Hands two values to `create_analyst`: a DO block takes no parameters.
select set_config('firstlight.role', :role, true), set_config('firstlight.verifier', :verifier, true);

-- name: create_analyst#
-- Roles are not in a database's dump, so this is no migration, and is safe to run again.
do $$
declare
    analyst text := current_setting('firstlight.role');
begin
    if to_regrole(analyst) is null then
        execute format('create role %I login', analyst);
    end if;
    execute format('alter role %I password %L', analyst, current_setting('firstlight.verifier'));
    execute format('grant connect on database %I to %I', current_database(), analyst);
    execute format('grant usage on schema analytics to %I', analyst);
    execute format('grant select on all tables in schema analytics to %I', analyst);
end $$;
