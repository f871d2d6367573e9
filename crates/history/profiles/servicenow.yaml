# Incidents and security incidents of ServiceNow. Its stock close codes, such as "Solved", are no labels.
schema_version: export-profile-v1
recognise:
  - [number, short_description, close_code]
  - [number, short_description, sys_id]
  - [number, short_description, opened_at]
  - [Number, Short description, Resolution code]
  - [Number, Short description, Opened, State]
columns:
  finding_id: [number]
  closed_at: [resolved_at, Resolved, closed_at, Closed]
  disposition: [close_code, Resolution code]
  reason: [close_notes, Resolution notes]
  closed_by: [resolved_by, closed_by]
  status: [state]
  updated_at: [sys_updated_on, Updated]
  created_at: [opened_at, Opened, sys_created_on, Created]
  title: [short_description]
  rule_name: [alert_rule, subcategory, category]
  host: [cmdb_ci, Configuration item, cmdb_ci.display_value]
  user: [affected_user, affected_user.display_value]
entities:
  ip: [source_ip, dest_ip, Destination IP]
  hash: [malware_hash]
  url: [malware_url]
withhold:
  [
    state,
    incident_state,
    substate,
    active,
    sys_id,
    sys_mod_count,
    Updates,
    reassignment_count,
    reopen_count,
    business_duration,
    calendar_duration,
    Duration,
    business_stc,
    calendar_stc,
    Resolve time,
    Business resolve time,
    time_worked,
    work_start,
    work_end,
    made_sla,
    activity_due,
    knowledge,
    cause,
    hold_reason,
    parent_incident,
    problem_id,
    rfc,
    watch_list,
    approval,
    pir,
    Post incident report,
  ]
