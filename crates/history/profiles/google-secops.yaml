# Alerts and cases of Google Security Operations. Neither has a close time; an alert's feedback has the time it was given.
schema_version: export-profile-v1
recognise:
  - [feedbackSummary, detection]
  - [id, detection, detectionTime]
  - [displayName, closureDetails]
  - [displayName, stage, environment, createTime]
  - [Close Reason, Root Cause, Environment]
columns:
  finding_id: [id, Case ID, name]
  closed_at:
    [
      Close Time,
      Closed Time,
      feedbackSummary.createdTime,
      updateTime,
      Modification Time,
    ]
  disposition: [feedbackSummary.verdict, closureDetails.reason, Close Reason]
  reason: [feedbackSummary.comment, closureDetails.comment, Root Cause]
  status: [feedbackSummary.status, status]
  created_at: [createdTime, createTime, Creation Time, detectionTime, Time]
  rule_id: [detection.ruleId]
  rule_name: [detection.ruleName, Rule Generator, displayName, Title]
  title: [displayName, Title, detection.ruleName]
  severity: [severity, detection.severity]
  organization: [environment]
closed: [closed]
tags: [feedbackSummary.reason]
labels:
  REASON_MALICIOUS: true_positive
  REASON_NOT_MALICIOUS: benign
entities:
  host:
    [
      collectionElements.references.event.principal.hostname,
      collectionElements.references.event.target.hostname,
    ]
  user:
    [
      collectionElements.references.event.principal.user.userid,
      collectionElements.references.event.target.user.userid,
    ]
  ip:
    [
      collectionElements.references.event.principal.ip,
      collectionElements.references.event.target.ip,
    ]
show:
  [
    detection.description,
    detection.detectionFields,
    detection.outcomes,
    detection.ruleType,
    collectionElements.references,
    timeWindow,
    detectionTime,
    description,
    products,
    Product,
    alertCount,
    Entities,
  ]
others: withheld
