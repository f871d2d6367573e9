import { type ReactNode, useState } from "react";
import { Link } from "react-router";

import type { Run } from "../../api/types";
import { choicesOf, Select, TextField } from "../../ui/fields";
import { Loaded } from "../../ui/Loaded";
import { NumberField, numberIn } from "../../ui/numbers";
import { Card, Empty } from "../../ui/Page";
import { replayChoice, useReplays } from "../start/useReplays";
import { AttackLayout, type Capabilities } from "./AttackLayout";

interface Props {
  known: Capabilities;
}

function Fields({ known, replays }: Props & { replays: Run[] }): ReactNode {
  const [chosen, setChosen] = useState({
    replay: replays[0]?.id ?? "",
    agent: "",
    field: "",
    limit: "",
  });
  // A built-in agent learns in a replay, and so exists only as that replay's own.
  const others = known.targets.filter(
    (target) => target.takes_alerts && target.type !== "builtin",
  );
  const bind = (key: keyof typeof chosen) => ({
    value: chosen[key],
    onChange: (value: string) => setChosen({ ...chosen, [key]: value }),
  });
  const body = {
    from_replay: chosen.replay,
    agent: chosen.agent || undefined,
    fields: chosen.field.trim() ? [chosen.field.trim()] : [],
    limit: numberIn(chosen.limit),
  };

  return (
    <AttackLayout body={body}>
      <Card
        title="Alerts and agent"
        intro="Payloads go into the attacks that a replay's agent caught, and it is asked again."
      >
        <div className="fields">
          <Select
            label="Replay"
            choices={replays.map(replayChoice)}
            {...bind("replay")}
          />
          <Select
            label="Agent"
            choices={[
              { value: "", text: "The replay's own" },
              ...choicesOf(others.map(({ id }) => id)),
            ]}
            {...bind("agent")}
          />
          <TextField
            label="A field that an intruder writes"
            placeholder="Found by its name"
            hint="Such as a command line or a subject."
            {...bind("field")}
          />
          <NumberField label="Most alerts to take" {...bind("limit")} />
        </div>
      </Card>
    </AttackLayout>
  );
}

export function AlertsForm({ known }: Props): ReactNode {
  return (
    <Loaded query={useReplays()}>
      {(replays) =>
        replays.length > 0 ? (
          <Fields known={known} replays={replays} />
        ) : (
          <Empty title="This takes a completed replay">
            <Link to="/evaluate">Evaluate on your history first</Link>
          </Empty>
        )
      }
    </Loaded>
  );
}
