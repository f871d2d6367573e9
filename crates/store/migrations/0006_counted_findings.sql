-- Where each finding is counted among the priors, so that a later verdict on it replaces the earlier one.
CREATE TABLE counted_findings (
    tenant TEXT NOT NULL,
    finding_id TEXT NOT NULL,
    -- analyst or agent
    source TEXT NOT NULL,
    signature TEXT NOT NULL,
    disposition TEXT NOT NULL,
    -- Where it was counted before. Keeping this lets one statement both replace a count and return it.
    earlier_signature TEXT,
    earlier_disposition TEXT,
    PRIMARY KEY (tenant, finding_id, source)
);
