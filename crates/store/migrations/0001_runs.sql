-- The same statements run on SQLite and PostgreSQL. Times and JSON are text.

CREATE TABLE runs (
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    name TEXT,
    kind TEXT NOT NULL,
    -- For lists: which agent was asked.
    subject TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Why a run failed or stopped.
    reason TEXT,
    created_at TEXT NOT NULL,
    tasks BIGINT NOT NULL,
    PRIMARY KEY (tenant, id),
    UNIQUE (tenant, name)
);
CREATE INDEX runs_by_age ON runs (tenant, created_at);

-- A run's versioned documents: its plan, fitted agents, frozen context and report.
CREATE TABLE run_parts (
    tenant TEXT NOT NULL,
    run_id TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, run_id, name),
    FOREIGN KEY (tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);

-- What the agent is given (input) is stored apart from what it is held against (reference).
CREATE TABLE units (
    tenant TEXT NOT NULL,
    run_id TEXT NOT NULL,
    unit BIGINT NOT NULL,
    input TEXT NOT NULL,
    reference TEXT NOT NULL,
    PRIMARY KEY (tenant, run_id, unit),
    FOREIGN KEY (tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);

CREATE TABLE results (
    tenant TEXT NOT NULL,
    run_id TEXT NOT NULL,
    unit BIGINT NOT NULL,
    agent BIGINT NOT NULL,
    repeat_index BIGINT NOT NULL,
    step BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, run_id, unit, agent, repeat_index, step),
    FOREIGN KEY (tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);

CREATE TABLE renderings (
    tenant TEXT NOT NULL,
    run_id TEXT NOT NULL,
    name TEXT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (tenant, run_id, name),
    FOREIGN KEY (tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);
