# Elastic Security's alerts, as Kibana's Discover exports them.
schema_version: export-profile-v1
recognise:
  - [kibana.alert.rule.name, kibana.alert.workflow_status]
  - [kibana.alert.rule.name, kibana.alert.workflow_tags]
  - [kibana.alert.rule.name, kibana.alert.workflow_reason]
columns:
  finding_id: [kibana.alert.uuid, _id]
  closed_at: [kibana.alert.workflow_status_updated_at]
  disposition: [kibana.alert.workflow_reason, kibana.alert.workflow_tags]
  closed_by: [kibana.alert.workflow_user]
  status: [kibana.alert.workflow_status]
  created_at: ["@timestamp", kibana.alert.start]
  rule_id: [kibana.alert.rule.rule_id, kibana.alert.rule.uuid]
  rule_name: [kibana.alert.rule.name]
  title: [kibana.alert.rule.name]
  severity: [kibana.alert.severity]
  host: [host.name, host.hostname]
  user: [user.name]
closed: [closed]
tags: [kibana.alert.workflow_tags]
entities:
  ip:
    [
      { column: source.ip, separator: "," },
      { column: destination.ip, separator: "," },
    ]
  file: [file.path]
  hash: [process.hash.sha256, file.hash.sha256]
  url: [url.full]
  command_line: [process.command_line]
withhold: [_id, _index, _score, _ignored, kibana.alert.url]
