import { type ReactNode, useState } from "react";

import { api, client, dataOf } from "../../api/client";
import { asFailure, Failure } from "../../api/failure";
import type { Schemas } from "../../api/types";
import { Button } from "../../ui/Button";
import { choicesOf, Select } from "../../ui/fields";
import { FileDrop } from "../../ui/FileDrop";
import { useFilters } from "../../ui/filters";
import { Loaded } from "../../ui/Loaded";
import { Busy, Failed } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { count, counted } from "../../ui/words";
import { StartPanel } from "../start/StartPanel";
import { type Check, useCheck } from "../start/useCheck";
import { AgentFields, askingKeys, USUAL_ASKING } from "./AgentFields";
import { AsRead } from "./AsRead";
import { FormatFields } from "./FormatFields";
import { AS_FOUND, type Inspection, readingKeys } from "./reading";
import { type Chosen, useHistoryFile } from "./useHistoryFile";

type Body = Schemas["ReplayBody"];
type Preview = Schemas["ReplayPreview"];
type Capabilities = Schemas["ReplayCapabilities"];

const NOTHING_TO_SCORE =
  "No alert could be scored, since none of the later ones has a usable label. Say under “Labels” what each label means.";

async function askForPreview(body: Body): Promise<Preview> {
  const preview = await dataOf(
    client.POST("/api/v1/evaluations/replay/preview", { body }),
  );
  if (preview.calls === 0) {
    const error = { code: "nothing_to_score", message: NOTHING_TO_SCORE };
    throw new Failure(error.message, 422, {
      error,
      inspection: preview.inspection,
    });
  }
  return preview;
}

/** The latest inspection of this source. It stays during the next check, so the controls stay under the hand. */
function useInspection(
  source: string | undefined,
  { passed, error }: Check<Body, Preview>,
): Inspection | undefined {
  const [kept, setKept] = useState<{ source?: string; last?: Inspection }>({});
  const refused = error ? asFailure(error).problem?.inspection : undefined;
  const fresh = passed?.preview.inspection ?? refused;
  if (fresh && fresh !== kept.last) {
    setKept({ source, last: fresh });
  }
  return fresh ?? (kept.source === source ? kept.last : undefined);
}

function describe({ counts }: Preview, { agent }: Body): string {
  const how = agent?.startsWith("builtin:") ? ", offline and at no cost" : "";
  const learned = `The earliest ${count(counts.train_findings)} of ${counted(counts.findings_read, "alert")} are learned from.`;
  return `${learned} The later ones will be put to ${agent}${how}.`;
}

/** What may make the figures wrong, though it does not stop the run. */
function doubtsOf({ inspection }: Preview): string[] {
  const problems = inspection.unsettled.map(({ problem }) => problem);
  return [...new Set([...problems, ...inspection.source.warnings])];
}

function FirstQuestion({ preview }: { preview?: Preview }): ReactNode {
  return (
    preview?.first_question && (
      <Card
        title="What the agent will see"
        intro="The first alert, exactly as it will be given. Look for anything that gives the answer away."
      >
        <pre>{JSON.stringify(preview.first_question.finding, null, 2)}</pre>
        <details>
          <summary>The context that goes with it</summary>
          <pre>{JSON.stringify(preview.first_question.context, null, 2)}</pre>
        </details>
      </Card>
    )
  );
}

function EvaluateForm({ known }: { known: Capabilities }): ReactNode {
  const wantsExample = useFilters().get("example") !== "";
  const file = useHistoryFile(
    known.upload_mib,
    wantsExample ? "example" : undefined,
  );
  const [connector, setConnector] = useState("");
  const [reading, setReading] = useState(AS_FOUND);
  const [asking, setAsking] = useState(USUAL_ASKING);
  const uploadId = connector ? undefined : file.uploadId;
  const source = connector || uploadId;
  const body: Body = {
    connector_id: connector || undefined,
    upload_id: uploadId,
    ...readingKeys(reading),
    ...askingKeys(asking),
  };
  const check = useCheck("replay", source ? body : undefined, askForPreview);
  const inspection = useInspection(source, check);

  function chooseConnector(id: string): void {
    setConnector(id);
    setReading(AS_FOUND);
  }

  function chooseFile(chosen: Chosen): void {
    file.choose(chosen);
    setReading(AS_FOUND);
  }

  return (
    <div className="with-side">
      <div className="stack">
        <Card title="History">
          {known.connectors.length > 0 && (
            <div className="fields">
              <Select
                label="Read from"
                choices={[
                  { value: "", text: "A file" },
                  ...choicesOf(known.connectors.map(({ id }) => id)),
                ]}
                value={connector}
                onChange={chooseConnector}
              />
            </div>
          )}
          {!connector && (
            <>
              <FileDrop
                name={file.name}
                hint={`Drop an export of closed alerts: CSV, xlsx or JSON, up to ${known.upload_mib} MiB.`}
                onFile={chooseFile}
              >
                <Button look="quiet" onPress={() => chooseFile("example")}>
                  Use the synthetic example
                </Button>
              </FileDrop>
              {file.isUploading && <Busy>Uploading…</Busy>}
              <Failed error={file.error} onRetry={file.retry} />
            </>
          )}
          {uploadId && (
            <FormatFields
              profiles={known.profiles.map(({ id }) => id)}
              sheets={inspection?.sheets ?? []}
              reading={reading}
              onChange={setReading}
            />
          )}
        </Card>
        <Card title="Agent and budget">
          <AgentFields
            agents={known.agents}
            asking={asking}
            onChange={setAsking}
          />
        </Card>
        {inspection && (
          <AsRead
            inspection={inspection}
            roles={known.roles}
            uploadId={uploadId}
            reading={reading}
            onChange={setReading}
          />
        )}
        <FirstQuestion preview={check.passed?.preview} />
      </div>
      <StartPanel
        check={check}
        missing="Choose a history first. Nothing is asked until you press Start."
        describe={describe}
        doubtsOf={doubtsOf}
        start={(init) =>
          dataOf(client.POST("/api/v1/evaluations/replay", init))
        }
      />
    </div>
  );
}

export function EvaluatePage(): ReactNode {
  const known = api.useQuery("get", "/api/v1/evaluations/replay/capabilities");
  return (
    <Page
      title="Evaluate on your history"
      intro="Closed alerts go through the agent in shadow mode, and are scored against what your analysts decided."
    >
      <Loaded query={known}>{(known) => <EvaluateForm known={known} />}</Loaded>
    </Page>
  );
}
