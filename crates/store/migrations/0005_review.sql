-- The findings that people are asked to label, with one row for each.
CREATE TABLE reviews (
    tenant TEXT NOT NULL,
    finding_id TEXT NOT NULL,
    id TEXT NOT NULL,
    decision_id TEXT NOT NULL,
    -- audit or approvals
    queue TEXT NOT NULL,
    -- waiting, labelled (which can still be undone) or settled
    state TEXT NOT NULL,
    -- It sorts as the queue does.
    place TEXT NOT NULL,
    signature TEXT NOT NULL,
    -- What a search is held against, in lower case.
    words TEXT NOT NULL,
    body TEXT NOT NULL,
    -- The lock: the reviewer who has it, what others call them, and its end.
    reviewer TEXT,
    locked_by TEXT,
    locked_until TEXT,
    -- The label that waits for its undo window to end.
    undo_id TEXT,
    label TEXT,
    settle_at TEXT,
    PRIMARY KEY (tenant, finding_id),
    UNIQUE (tenant, id)
);
CREATE INDEX reviews_in_order ON reviews (tenant, queue, state, place);
CREATE INDEX reviews_settled ON reviews (tenant, signature, place) WHERE state = 'settled';
CREATE INDEX reviews_by_reviewer ON reviews (tenant, reviewer) WHERE reviewer IS NOT NULL;
CREATE INDEX reviews_by_undo ON reviews (tenant, undo_id) WHERE undo_id IS NOT NULL;
CREATE INDEX reviews_to_settle ON reviews (tenant, settle_at) WHERE settle_at IS NOT NULL;

-- The kind of the guard's stop, or empty. A row that is older than this column has it only in its body.
ALTER TABLE ledger ADD COLUMN stopped_by TEXT NOT NULL DEFAULT 'in_body';
CREATE INDEX ledger_by_stop ON ledger (tenant, deployment, stopped_by) WHERE stopped_by <> '';
CREATE INDEX ledger_by_route ON ledger (tenant, deployment, route, decided_at, audit_chance);
