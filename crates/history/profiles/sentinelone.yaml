# Threats of SentinelOne, from its API or its console. The console's export has no id and no close time.
schema_version: export-profile-v1
recognise:
  - [threatInfo.analystVerdict]
  - [Threat Details, Analyst Verdict]
  - [Analyst Verdict, Confidence Level, Incident Status]
columns:
  finding_id: [threatInfo.threatId, Threat ID, id]
  closed_at: [threatInfo.updatedAt, Updated At]
  disposition: [threatInfo.analystVerdict, Analyst Verdict]
  status: [threatInfo.incidentStatus, Incident Status]
  updated_at: [threatInfo.updatedAt, Updated At]
  created_at: [threatInfo.createdAt, Reported Time, Identifying Time]
  title: [threatInfo.threatName, Threat Details, Threat Name]
  rule_name: [threatInfo.engines, Detecting Engine]
  # The account is the SentinelOne customer.
  organization: [agentDetectionInfo.accountName, Account]
  host: [agentRealtimeInfo.agentComputerName, Endpoints, Endpoint Name]
  user: [threatInfo.processUser, Process User]
  reason: []
closed: [resolved]
entities:
  ip: [{ column: agentDetectionInfo.agentIpV4, separator: "," }]
  file: [threatInfo.filePath, Path]
  hash: [threatInfo.sha1, threatInfo.sha256, Hash]
  command_line: [threatInfo.maliciousProcessArguments]
# The classification is the engine's, such as Malware. Mitigations follow the verdict, and are left out.
show:
  [
    threatInfo.classification,
    threatInfo.confidenceLevel,
    threatInfo.detectionType,
    threatInfo.filePath,
    threatInfo.fileSize,
    threatInfo.fileVerificationType,
    threatInfo.initiatedBy,
    threatInfo.isFileless,
    threatInfo.originatorProcess,
    threatInfo.publisherName,
    agentDetectionInfo.siteName,
    agentDetectionInfo.groupName,
    agentDetectionInfo.agentOsName,
    agentDetectionInfo.agentLastLoggedInUserName,
    indicators,
    Classification,
    Confidence Level,
    Initiated By,
    Path,
    Hash,
    Site,
    Group,
    Originating Process,
  ]
others: withheld
