/** The usual settings of each kind of connector and agent. The API and the configuration take the rest. */

export interface Setting {
  key: string;
  label: string;
  example?: string;
  isSecret?: boolean;
  isOptional?: boolean;
}

export interface Kind {
  id: string;
  title: string;
  settings: Setting[];
}

const TOKEN: Setting = { key: "token", label: "Token", isSecret: true };

const ENTRA: Setting[] = [
  {
    key: "token_url",
    label: "Token URL",
    example: "https://login.microsoftonline.com/TENANT/oauth2/v2.0/token",
  },
  { key: "client_id", label: "Application id" },
  { key: "client_secret", label: "Client secret", isSecret: true },
];

function address(example: string): Setting {
  return { key: "base_url", label: "Address", example };
}

/** Each id is the connector's `type`. */
export const CONNECTOR_KINDS: Kind[] = [
  {
    id: "splunk",
    title: "Splunk Enterprise Security",
    settings: [address("https://splunk.example:8089"), TOKEN],
  },
  {
    id: "microsoft_sentinel",
    title: "Microsoft Sentinel",
    settings: [
      address("https://management.azure.com"),
      ...ENTRA,
      { key: "subscription_id", label: "Subscription id" },
      { key: "resource_group", label: "Resource group" },
      { key: "workspace", label: "Workspace" },
    ],
  },
  {
    id: "defender",
    title: "Microsoft Defender",
    settings: [address("https://graph.microsoft.com"), ...ENTRA],
  },
  {
    id: "elastic",
    title: "Elastic Security",
    settings: [
      address("https://elasticsearch.example:9200"),
      { key: "api_key", label: "API key", isSecret: true },
      { key: "index", label: "Index", isOptional: true },
    ],
  },
  {
    id: "qradar",
    title: "IBM QRadar",
    settings: [address("https://qradar.example"), TOKEN],
  },
  {
    id: "thehive",
    title: "TheHive",
    settings: [
      address("https://thehive.example"),
      TOKEN,
      { key: "organization", label: "Organization", isOptional: true },
    ],
  },
];

export const AGENT_KINDS: Kind[] = [
  {
    id: "service",
    title: "Your own service",
    settings: [
      { key: "url", label: "Address", example: "https://agent.example/triage" },
      { ...TOKEN, isOptional: true },
    ],
  },
  {
    id: "model",
    title: "A model",
    settings: [
      { key: "model", label: "Model", example: "openai/gpt-5" },
      address("https://api.openai.com/v1"),
      { ...TOKEN, label: "API key", isOptional: true },
    ],
  },
];
