-- Statements and business rules. A removed one keeps its row, because it held until then.
CREATE TABLE context_entries (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    recorded_at TEXT NOT NULL,
    removed_at TEXT,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE live_decisions (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE priors (
    tenant TEXT NOT NULL,
    signature TEXT NOT NULL,
    -- analyst or agent
    source TEXT NOT NULL,
    disposition TEXT NOT NULL,
    findings BIGINT NOT NULL,
    PRIMARY KEY (tenant, signature, source, disposition)
);

CREATE TABLE duplicate_cache (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    decision_id TEXT NOT NULL,
    body TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- The id is the decision's.
CREATE TABLE approvals (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    finding_id TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at TEXT NOT NULL,
    resolution TEXT,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX approvals_by_status ON approvals (tenant, status, created_at);
CREATE INDEX approvals_by_finding ON approvals (tenant, finding_id, status);

-- Write-backs that the webhook has not yet acknowledged. The id is the idempotency key.
CREATE TABLE outbox (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX outbox_by_age ON outbox (tenant, created_at, id);
