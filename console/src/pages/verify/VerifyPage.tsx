import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { api, client, dataOf } from "../../api/client";
import { exampleFile } from "../../api/files";
import type { Schemas } from "../../api/types";
import { Button } from "../../ui/Button";
import { choicesOf, Select, TextField } from "../../ui/fields";
import { Loaded } from "../../ui/Loaded";
import { Failed } from "../../ui/Notice";
import { NumberField } from "../../ui/numbers";
import { Card, Empty, Page } from "../../ui/Page";
import { counted, plainChoices } from "../../ui/words";
import { BudgetFields, budgetOf, NO_BUDGET } from "../start/Budget";
import { StartPanel } from "../start/StartPanel";
import { useCheck } from "../start/useCheck";
import {
  type Case,
  caseOf,
  CATEGORIES,
  type Draft,
  draftOf,
  EMPTY_DRAFT,
} from "./draft";

type Preview = Schemas["VerifyPreview"];
type Capabilities = Schemas["VerifyCapabilities"];

const BUILTIN_PLANNER = "builtin";

function askForPreview(body: Schemas["VerifyBody"]): Promise<Preview> {
  return dataOf(client.POST("/api/v1/evaluations/verify/preview", { body }));
}

async function exampleDraft(): Promise<Draft> {
  const file = await exampleFile("case.json");
  return draftOf(JSON.parse(await file.text()) as Case);
}

function describe(probes: number, sources: string[]): string {
  if (sources.length === 0) {
    return "No source answers for this site, so nothing can be decided.";
  }
  return `At most ${counted(probes, "probe")} will read: ${sources.join(", ")}.`;
}

interface CaseProps {
  sites: string[];
  draft: Draft;
  onChange: (draft: Draft) => void;
}

function CaseFields({ sites, draft, onChange }: CaseProps): ReactNode {
  const example = useMutation({
    mutationFn: exampleDraft,
    onSuccess: onChange,
  });
  const bind = (key: Exclude<keyof Draft, "category">) => ({
    value: draft[key],
    onChange: (text: string) => onChange({ ...draft, [key]: text }),
  });
  const fillIn = (
    <Button look="quiet" onPress={() => example.mutate()}>
      Use the synthetic example
    </Button>
  );

  return (
    <>
      <Card title="The alert" actions={fillIn}>
        <Failed error={example.error} />
        <div className="fields">
          <TextField label="What it says" {...bind("text")} />
          <TextField
            label="Where it fired"
            hint="A service or a host."
            {...bind("firedOn")}
          />
          <TextField
            label="Its metric"
            hint="If it has one."
            {...bind("signal")}
          />
          <TextField
            label="Its site"
            hint="If sources are kept apart by site."
            suggestions={sites}
            {...bind("site")}
          />
          <TextField
            label="From (UTC)"
            type="datetime-local"
            {...bind("start")}
          />
          <TextField
            label="Until (UTC)"
            type="datetime-local"
            hint="Leave it empty if it is still firing."
            {...bind("end")}
          />
        </div>
      </Card>
      <Card
        title="The conclusion to check"
        intro="With none, the cause is looked for from the alert alone."
      >
        <TextField
          label="What the investigation found"
          isLong
          {...bind("summary")}
        />
        <div className="fields">
          <TextField label="The service that it blames" {...bind("blamed")} />
          <Select
            label="Kind of cause"
            choices={plainChoices(CATEGORIES)}
            value={draft.category}
            onChange={(category) => onChange({ ...draft, category })}
          />
          <NumberField
            label="Its confidence"
            hint="From 0 to 1."
            {...bind("confidence")}
          />
        </div>
      </Card>
    </>
  );
}

function VerifyForm({ known }: { known: Capabilities }): ReactNode {
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const [planner, setPlanner] = useState(BUILTIN_PLANNER);
  const [budget, setBudget] = useState(NO_BUDGET);
  const hasModel = planner !== BUILTIN_PLANNER;
  const given = caseOf(draft);
  const body = given && {
    case: given,
    planner,
    ...budgetOf(hasModel ? budget : NO_BUDGET),
  };
  const check = useCheck("verify", body, askForPreview);
  const sites = known.sources.flatMap(({ site }) => site ?? []);
  const sources = known.sources
    .filter(({ site }) => !site || site === given?.alert.site)
    .map(({ id }) => id);

  return (
    <div className="with-side">
      <div className="stack">
        <CaseFields
          sites={[...new Set(sites)]}
          draft={draft}
          onChange={setDraft}
        />
        <Card
          title="Planner"
          intro="It chooses the probes. The built-in one calls no model."
        >
          <div className="fields">
            <Select
              label="Planned by"
              choices={choicesOf(known.planners)}
              value={planner}
              onChange={setPlanner}
            />
            {hasModel && <BudgetFields budget={budget} onChange={setBudget} />}
          </div>
        </Card>
      </div>
      <StartPanel
        check={check}
        missing="Say where the alert fired, and when it began."
        describe={({ probes }) => describe(probes, sources)}
        start={(init) =>
          dataOf(client.POST("/api/v1/evaluations/verify", init))
        }
      />
    </div>
  );
}

export function VerifyPage(): ReactNode {
  const known = api.useQuery("get", "/api/v1/evaluations/verify/capabilities");
  return (
    <Page
      title="Verify a conclusion"
      intro="Narrow probes of logs, metrics and code uphold, revise or overturn it."
    >
      <Loaded query={known}>
        {(known) =>
          known.sources.length > 0 ? (
            <VerifyForm known={known} />
          ) : (
            <Empty title="There is no source to probe">
              Whoever runs the server adds logs, metrics or traces under{" "}
              <code>sources</code> in its configuration.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
