/** Short names for the types that are generated from the OpenAPI document. */
import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Disposition = Schemas["Disposition"];
export type Headline = Schemas["Headline"];
export type Run = Schemas["Evaluation"];
export type Job = "replay" | "attack" | "verify";
export type Scope =
  | "reports:read"
  | "connectors:write"
  | "triage:write"
  | "admin"
  | "metrics:read";
