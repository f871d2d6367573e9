# The offenses of IBM QRadar, as the console's Export to CSV writes them.
schema_version: export-profile-v1
recognise:
  - [id, magnitude, formattedOffenseType]
  - [id, magnitude, formattedClosedDate]
  - [id, magnitude, localizedCloseReason]
  - [id, magnitude, offenseSource, closeUser]
columns:
  finding_id: [id]
  closed_at: [formattedClosedDate, closedDate, closeTime]
  disposition: [localizedCloseReason, closeReason, closingReason]
  closed_by: [closeUser]
  created_at: [startTime, formattedCreatedTime]
  title: [description]
  rule_name: [description]
  severity: [severity]
  organization: [domainName]
  status: []
  source: []
entities:
  ip: [attacker, target]
show:
  [
    offenseSource,
    escapedFormattedOffenseSource,
    formattedOffenseType,
    eventDescription,
    credibility,
    eventCount,
    flowCount,
    categoryCount,
    deviceCount,
    deviceOrderBy,
    usernameOrderBy,
    userCount,
    attacker,
    attackerCount,
    attackerDescription,
    attackerNetwork,
    target,
    targetCount,
    targetDescription,
    targetNetwork,
  ]
others: withheld
