# Notables of Splunk Enterprise Security, as a search over the notable macro exports them.
schema_version: export-profile-v1
recognise:
  - [event_id, search_name]
  - [event_id, rule_name, status_label]
  - [event_id, rule_name, review_time]
  - [event_id, disposition_label]
columns:
  finding_id: [event_id]
  closed_at: [review_time]
  disposition: [disposition_label, disposition]
  closed_by: [reviewer]
  reason: [comment]
  status: [status_label]
  created_at: [_time]
  rule_name: [rule_name, search_name]
  title: [rule_title]
  # In a notable, rule_id repeats event_id, source repeats the search's name, and host is the search head.
  rule_id: []
  source: []
  host: []
  user: []
entities:
  host: [dest, orig_host, dvc]
  user: [user, src_user]
  ip: [src_ip, dest_ip]
  file: [file_path]
  hash: [file_hash]
  url: [url]
withhold:
  [
    host,
    splunk_server,
    sourcetype,
    source,
    index,
    id,
    rule_id,
    event_hash,
    _raw,
  ]
