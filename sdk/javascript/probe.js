#!/usr/bin/env node
// A probe that proves the wiring with no key and no model: probative-probe [PORT]
import { serve } from "./server.js";

const REPLY =
  "This is the probe's fixed reply. Scores made from it are synthetic.";
const port = Number(process.argv[2] ?? 8091);

await serve({
  agent: () => REPLY,
  triage: () => ({
    verdict: "needs_review",
    reasoning: REPLY,
    model: "synthetic",
  }),
  port,
  concurrency: 8,
  metadata: { synthetic: true },
});
console.log(
  `Try: probative attack preflight --agent http://127.0.0.1:${port} --level L2\n${REPLY}`,
);
