# Issues of Jira and Jira Service Management, from the CSV export or a search through the API.
schema_version: export-profile-v1
recognise:
  - [Issue key, Summary]
  - [key, fields.summary]
columns:
  finding_id: [Issue key, key]
  closed_at: [Resolved, fields.resolutiondate]
  disposition: [Resolution, fields.resolution.name, Labels]
  reason: [Comment]
  closed_by: [Assignee, fields.assignee.displayName]
  status: [Status, fields.status.name]
  updated_at: [Updated, fields.updated]
  created_at: [Created, fields.created]
  title: [Summary, fields.summary]
  severity: [Custom field (Severity), Severity]
  rule_name:
    [Custom field (Rule), Custom field (Rule Name), Custom field (Detection)]
tags: [Labels, fields.labels]
entities:
  host: [Custom field (Hostname), Custom field (Host)]
  user: [Custom field (Username), Custom field (User)]
  ip: [Custom field (Source IP), Custom field (Destination IP)]
withhold:
  [
    Issue id,
    id,
    self,
    expand,
    changelog,
    renderedFields,
    Last Viewed,
    Votes,
    Watchers,
    Watchers Id,
    watches,
    Attachment,
    Log Work,
    Work Ratio,
    Remaining Estimate,
    timetracking,
    progress,
    issuelinks,
    Sprint,
    Custom field (Rank),
    Custom field (Time to first response),
    "Custom field ([CHART] Date of First Response)",
  ]
