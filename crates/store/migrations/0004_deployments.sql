-- A replay's agent with a threshold, as live triage uses it.
CREATE TABLE deployments (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    used_at TEXT NOT NULL,
    -- It rises with each label and each event, so that a running guard knows when to read them again.
    revision BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, id)
);

-- Pauses, resumptions and changes that the guard saw. The id sorts as they happened.
CREATE TABLE deployment_events (
    tenant TEXT NOT NULL,
    deployment TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, deployment, id)
);

-- What a deployment last did with each finding.
CREATE TABLE ledger (
    tenant TEXT NOT NULL,
    finding_id TEXT NOT NULL,
    deployment TEXT NOT NULL,
    decided_at TEXT NOT NULL,
    -- closed, audited or seen
    route TEXT NOT NULL,
    -- The probability of an audit, in millionths.
    audit_chance BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, finding_id, deployment)
);
CREATE INDEX ledger_by_age ON ledger (tenant, deployment, decided_at, finding_id);

-- The latest label that a person gave each live finding.
CREATE TABLE live_labels (
    tenant TEXT NOT NULL,
    finding_id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, finding_id)
);

-- The person or the key.
ALTER TABLE context_entries ADD COLUMN added_by TEXT;
ALTER TABLE context_entries ADD COLUMN removed_by TEXT;

-- Each watched connector, with its cursor and how its last poll went.
CREATE TABLE watches (
    tenant TEXT NOT NULL,
    connector TEXT NOT NULL,
    body TEXT NOT NULL,
    paused_by TEXT,
    PRIMARY KEY (tenant, connector)
);

-- Each alert that a watch has triaged. Those whose stage asks for a write are its outbox.
CREATE TABLE watched_alerts (
    tenant TEXT NOT NULL,
    finding_id TEXT NOT NULL,
    connector TEXT NOT NULL,
    stage TEXT NOT NULL,
    -- When we sent its closure.
    closed_at TEXT,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, finding_id, connector)
);
CREATE INDEX watched_by_stage ON watched_alerts (tenant, connector, stage, finding_id);
CREATE INDEX watched_by_closing ON watched_alerts (tenant, connector, closed_at);
