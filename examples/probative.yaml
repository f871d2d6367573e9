# Probative's configuration. Secrets are named by their environment variables, and never written here.
# `probative schema config-v1` prints every key.
version: 1

connectors:
  # A synthetic history: probative replay --connector-id example
  example: { type: file, path: examples/history.csv }
  # A synthetic queue of open alerts: probative watch --connector-id queue --from-replay latest --once
  queue: { type: file, path: examples/queue.csv }

  # xdr:
  #   type: defender          # also: splunk, microsoft_sentinel, elastic, qradar, thehive
  #   base_url: "https://graph.microsoft.com"
  #   token_url: "https://login.microsoftonline.com/TENANT/oauth2/v2.0/token"
  #   client_id: "APPLICATION-ID"
  #   client_secret_env: XDR_SECRET

agents:
  # A small agent to start your own from: probative replay examples/history.csv --agent example
  example: { command: "python3 examples/agent.py" }

  # ours: {url: "https://triage.example/v1/triage", token_env: TRIAGE_TOKEN}
  # local: {model: openai/my-model, base_url: "http://127.0.0.1:8080/v1"}

# prices:
#   openai/gpt-4o: {input_per_million: 2.50, output_per_million: 10}

# gateway:
#   servers:
#     siem:
#       command: "python3 siem_mcp_server.py"
#       reads: [search_logs]
#       time_arguments: [until]

# webhook: {url: "https://soar.example/hooks/probative", token_env: SOAR_TOKEN}

# watches:
#   - {connector_id: xdr, from_replay: march, threshold: safe, write: comment}

sources:
  # A synthetic incident, for examples/incident/case.json. With its site, it answers for no other alert.
  incident: { type: snapshot, path: examples/incident, site: synthetic }

  # metrics: {type: prometheus, base_url: "https://prometheus.example"}

server:
  # `probative init` makes both keys. Keep them out of version control.
  signing_key_file: probative-signing.key
  secret_key_file: probative-secret.key
  # Where a connector or an agent that is added in the console may point. No real host ends in .example.
  allowed_hosts: ["*.example"]
  # The example agent is attacked in a sandbox, which must see its file.
  mounts: [examples]
  # retention_days: 180
