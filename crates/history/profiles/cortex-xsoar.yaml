# Incidents of Cortex XSOAR, from its API or its console. "Resolved" says nothing of what was found, and is no label.
schema_version: export-profile-v1
recognise:
  - [id, closeReason, openDuration]
  - [id, closeReason, CustomFields]
  - [id, closeReason, closeNotes, occurred]
  - [id, closeReason, closingUserId]
  - [id, type, occurred, sourceBrand]
columns:
  finding_id: [id]
  closed_at: [closed]
  disposition: [closeReason]
  reason: [closeNotes]
  closed_by: [closingUserId]
  status: [status]
  updated_at: [modified]
  created_at: [created, occurred]
  title: [name]
  rule_name: [type]
  source: [sourceBrand]
  # The account is the XSOAR tenant.
  organization: [account]
  user: []
severities:
  {
    "0": unknown,
    "0.5": informational,
    "1": low,
    "2": medium,
    "3": high,
    "4": critical,
  }
entities:
  host:
    [
      CustomFields.hostname,
      CustomFields.hostnames,
      CustomFields.devicename,
      CustomFields.sourcehostname,
    ]
  user:
    [CustomFields.username, CustomFields.usernames, CustomFields.sourceusername]
  ip: [CustomFields.sourceip, CustomFields.destinationip]
  hash: [CustomFields.sha256, CustomFields.filesha256]
  command_line: [CustomFields.commandline]
show: [CustomFields, labels, details, occurred, category, sourceInstance]
withhold:
  [
    CustomFields.containmentsla,
    CustomFields.detectionsla,
    CustomFields.remediationsla,
    CustomFields.timetoassignment,
  ]
others: withheld
