# Alerts of DFIR-IRIS. Older versions have no close time. "Not Applicable" and "Unknown" are no labels.
schema_version: export-profile-v1
recognise:
  - [alert_id, alert_title, alert_resolution_status_id]
  - [alert_id, alert_title, alert_source_ref]
  - [alert_id, alert_title, alert_status_id]
  - [alert_id, alert_title, alert_source_event_time]
columns:
  finding_id: [alert_id]
  closed_at: [resolved_at]
  disposition:
    [
      resolution_status.resolution_status_name,
      resolution_status,
      resolution_status_name,
    ]
  reason: [alert_note]
  closed_by: [owner.user_login]
  status: [status.status_name, status]
  created_at: [alert_creation_time, alert_source_event_time]
  title: [alert_title]
  rule_name: [alert_title]
  severity: [severity.severity_name, severity]
  source: [alert_source]
  organization: [customer.customer_name, customer]
labels:
  True Positive With Impact: true_positive
  True Positive Without Impact: true_positive
  Legitimate: benign
entities:
  host: [assets.asset_name]
  ip: [assets.asset_ip]
show:
  [
    alert_description,
    alert_source_content,
    alert_source_event_time,
    alert_context,
    iocs.ioc_value,
    iocs.ioc_type.type_name,
    assets.asset_name,
    assets.asset_type.asset_name,
  ]
others: withheld
