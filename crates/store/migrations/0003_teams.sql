CREATE TABLE tenants (
    tenant TEXT NOT NULL PRIMARY KEY
);
INSERT INTO tenants (tenant) VALUES ('default');

CREATE TABLE api_keys (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    -- SHA-256 of the whole key, which is random and long.
    hash TEXT NOT NULL,
    -- Separated by spaces.
    scopes TEXT NOT NULL,
    label TEXT,
    created_at TEXT NOT NULL,
    expires_at TEXT,
    revoked_at TEXT,
    PRIMARY KEY (tenant, id),
    UNIQUE (tenant, hash)
);

-- What was asked of the server. A run that has one is the server's to finish.
CREATE TABLE run_requests (
    tenant TEXT NOT NULL,
    run_id TEXT NOT NULL,
    idempotency_key TEXT,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, run_id),
    UNIQUE (tenant, idempotency_key),
    FOREIGN KEY (tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);

-- Connectors and agents that an administrator added. Their settings are encrypted whole.
CREATE TABLE registrations (
    tenant TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (tenant, kind, name)
);

CREATE TABLE uploads (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    extension TEXT NOT NULL,
    body BYTEA NOT NULL,
    created_at TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE audit_log (
    tenant TEXT NOT NULL,
    -- The time, and then something random, so that ids sort as the entries happened.
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- What the workers on one run share. Money is in billionths, and times are microseconds since 1970.
CREATE TABLE dispatches (
    tenant TEXT NOT NULL,
    run_id TEXT NOT NULL,
    body TEXT NOT NULL,
    calls BIGINT NOT NULL DEFAULT 0,
    money BIGINT NOT NULL DEFAULT 0,
    dearest_call BIGINT NOT NULL DEFAULT 0,
    next_turn BIGINT NOT NULL DEFAULT 0,
    halt TEXT,
    PRIMARY KEY (tenant, run_id),
    FOREIGN KEY (tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);

-- For retention. Decisions that are older than this column count as the oldest.
ALTER TABLE live_decisions ADD COLUMN created_at TEXT NOT NULL DEFAULT '';
