# Alerts and the older detections of CrowdStrike Falcon. Neither has a close time, and "ignored" is no label.
schema_version: export-profile-v1
recognise:
  - [composite_id, status]
  - [detection_id, behaviors, status]
  - [seconds_to_resolved, seconds_to_triaged]
columns:
  finding_id: [composite_id, detection_id, id]
  closed_at: [updated_timestamp, date_updated]
  disposition: [resolution, status]
  closed_by: [assigned_to_name]
  status: [status]
  updated_at: [updated_timestamp, date_updated]
  created_at: [created_timestamp, timestamp]
  rule_id: [pattern_id, behaviors.behavior_id]
  rule_name: [name, display_name, behaviors.display_name]
  title: [display_name, name, behaviors.display_name]
  severity: [severity_name, max_severity_displayname, severity]
  source: [product]
  organization: [cid]
  host: [device.hostname, hostname, host_names]
  user: [user_name, behaviors.user_name]
closed: [closed, true_positive, false_positive, ignored]
tags: [tags]
entities:
  ip: [device.local_ip]
  file: [filepath, behaviors.filepath]
  hash: [sha256, behaviors.sha256]
  command_line: [cmdline, behaviors.cmdline]
show:
  [
    description,
    tactic,
    tactic_id,
    technique,
    technique_id,
    objective,
    scenario,
    confidence,
    max_confidence,
    filename,
    filepath,
    cmdline,
    global_prevalence,
    local_prevalence,
    pattern_disposition_description,
    parent_details,
    grandparent_details,
    device.platform_name,
    device.os_version,
    device.product_type_desc,
    behaviors,
  ]
others: withheld
