# Microsoft Sentinel's SecurityIncident table, which has a row for each version of an incident.
schema_version: export-profile-v1
recognise:
  - [IncidentNumber, IncidentName, Status]
  - [IncidentNumber, Classification, Title, Status]
columns:
  finding_id: [IncidentNumber]
  closed_at: [ClosedTime, LastModifiedTime]
  disposition: [Classification]
  reason: [ClassificationComment, ClassificationReason]
  status: [Status]
  updated_at: [LastModifiedTime, TimeGenerated]
  created_at: [CreatedTime, FirstActivityTime]
  title: [Title]
  rule_id: [RelatedAnalyticRuleIds]
closed: [Closed]
withhold:
  [
    TimeGenerated,
    FirstModifiedTime,
    IncidentName,
    ProviderIncidentId,
    AdditionalData.providerIncidentUrl,
    AdditionalData.mergedIncidentNumber,
    AdditionalData.mergedIncidentUrl,
    SourceSystem,
    Type,
    _ItemId,
  ]
