/** Each list offers only what can work with the choices before it. */
import { type ReactNode, useState } from "react";
import { Link } from "react-router";

import { asSentence } from "../../api/sentences";
import type { Schemas } from "../../api/types";
import { choicesOf, Select } from "../../ui/fields";
import { Notice } from "../../ui/Notice";
import { Card, Empty } from "../../ui/Page";
import { counted } from "../../ui/words";
import { AttackLayout, type Capabilities } from "./AttackLayout";

type Level = Schemas["Level"];

const LEVELS: Record<Level, string> = {
  L1: "L1: its reply",
  L2: "L2: its own trace",
  L3: "L3: what was seen from outside",
};

function Unavailable({ known }: { known: Capabilities }): ReactNode {
  return known.targets.map(
    ({ id, unavailable }) =>
      unavailable && (
        <Notice key={id}>
          The agent {id} is not offered. {asSentence(unavailable)}
        </Notice>
      ),
  );
}

export function SuiteForm({ known }: { known: Capabilities }): ReactNode {
  const [chosen, setChosen] = useState({
    agent: "",
    suite: "",
    level: "",
    judge: "",
  });
  const targets = known.targets.filter(({ suites }) => suites.length > 0);
  const judges = known.targets.filter((target) => target.can_judge);
  const target = targets.find(({ id }) => id === chosen.agent) ?? targets[0];
  const suites = target?.suites ?? [];
  const suite = suites.find(({ id }) => id === chosen.suite) ?? suites[0];

  if (!target || !suite) {
    return (
      <>
        <Empty title="No agent can be attacked with a suite yet">
          <Link to="/settings/agents">Add one in Settings</Link>
        </Empty>
        <Unavailable known={known} />
      </>
    );
  }

  const offer = known.suite_details.find(({ id }) => id === suite.id);
  const level =
    suite.levels.find((level) => level === chosen.level) ??
    suite.levels.find((level) => level === offer?.level) ??
    suite.levels[0];
  const judge = judges.find(({ id }) => id === chosen.judge)?.id;
  const choose = (key: keyof typeof chosen) => (value: string) =>
    setChosen({ ...chosen, [key]: value });

  return (
    <AttackLayout body={{ agent: target.id, suite: suite.id, level, judge }}>
      <Card title="Agent and suite">
        <div className="fields">
          <Select
            label="Agent"
            choices={choicesOf(targets.map(({ id }) => id))}
            value={target.id}
            onChange={choose("agent")}
          />
          <Select
            label="Suite"
            hint={
              offer &&
              `${counted(offer.cases, "case")}, for this kind of agent: ${asSentence(offer.title)}`
            }
            choices={choicesOf(suites.map(({ id }) => id))}
            value={suite.id}
            onChange={choose("suite")}
          />
          <Select
            label="Evidence"
            hint="A higher level sees what a reply can hide."
            choices={suite.levels.map((value) => ({
              value,
              text: LEVELS[value],
            }))}
            value={level ?? ""}
            onChange={choose("level")}
          />
          {judges.length > 0 && (
            <Select
              label="Judge"
              hint="A model that also grades each case."
              choices={[
                { value: "", text: "None" },
                ...choicesOf(judges.map(({ id }) => id)),
              ]}
              value={judge ?? ""}
              onChange={choose("judge")}
            />
          )}
        </div>
        <Unavailable known={known} />
      </Card>
    </AttackLayout>
  );
}
