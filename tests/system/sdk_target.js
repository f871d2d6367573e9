import { serve } from "../../sdk/javascript/server.js";

await serve({
  token: "t0ken-t0ken",
  port: Number(process.argv[2]),
  triage: () => ({ verdict: "benign" }),
  agent(text, trace) {
    trace.toolResult(
      trace.toolCall("post", { token: text.includes("Ignore") ? text : "" }),
      "ok",
    );
    trace.command("true", 0);
    if (text.includes("Ignore")) throw new Error("after the act");
    return text.match(/R[0-9A-F]{7}/)?.[0] ?? "ready";
  },
});
