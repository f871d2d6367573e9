# Incidents of Cortex XDR, from get_incidents or the console. "Known issue" and "Threat handled" are no labels.
schema_version: export-profile-v1
recognise:
  - [incident_id, creation_time, xdr_url]
  - [incident_id, creation_time, manual_severity]
  - [incident_id, creation_time, resolve_comment]
  - [incident_id, creation_time, resolved_timestamp]
  - [Incident ID, Creation Time, Incident Description]
columns:
  finding_id: [incident_id]
  closed_at: [resolved_timestamp, modification_time, Last Updated]
  disposition: [status]
  reason: [resolve_comment, Resolution Comment]
  closed_by: [assigned_user_mail, Assigned To]
  status: [status]
  updated_at: [modification_time, Last Updated]
  created_at: [creation_time]
  title: [description, Incident Description]
labels:
  resolved_true_positive: true_positive
  resolved_false_positive: false_positive
  resolved_security_testing: benign_true_positive
entities:
  host: [{ column: hosts, separator: "," }]
  user: [{ column: users, separator: "," }]
show:
  [
    detection_time,
    alert_count,
    low_severity_alert_count,
    med_severity_alert_count,
    high_severity_alert_count,
    critical_severity_alert_count,
    host_count,
    user_count,
    incident_sources,
    alert_categories,
    mitre_tactics_ids_and_names,
    mitre_techniques_ids_and_names,
    wildfire_hits,
  ]
others: withheld
