# The incident and alert queues of the Microsoft Defender portal. Neither export has a close time.
schema_version: export-profile-v1
recognise:
  - [Incident name, Incident Id, Impacted assets]
  - [Incident name, Incident Id, Investigation state]
  - [Alert name, Impacted assets, Classification]
columns:
  finding_id: [Alert Id, Incident Id]
  closed_at: [Resolved time, Last update time]
  disposition: [Classification]
  reason: [Determination]
  closed_by: [Assigned to]
  status: [Status]
  updated_at: [Last update time]
  created_at: [Creation time, First activity]
  title: [Alert name, Incident name]
  rule_name: [Alert name, Incident name]
  source: [Service sources, Service source, Detection source]
  host: []
  user: []
closed: [Resolved]
labels:
  True alert: true_positive
  False alert: false_positive
entities:
  host:
    [{ column: Impacted assets, separator: ",", headings: [Devices, Device] }]
  user:
    [
      {
        column: Impacted assets,
        separator: ",",
        headings: [Accounts, Account, Users, Mailboxes],
      },
    ]
show:
  [
    Categories,
    Category,
    Impacted assets,
    Detection sources,
    Detection source,
    Product names,
    Product name,
    Policy name,
    Last activity,
    First activity,
    Data sensitivity,
    Device groups,
    Workspaces,
    Cloud Scopes,
  ]
others: withheld
