/** What the server made of the history, with the controls that correct it. */
import type { ReactNode } from "react";

import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Page";
import { count, counted } from "../../ui/words";
import { ColumnTable } from "./ColumnTable";
import { LabelTable } from "./LabelTable";
import type { Inspection, Reading } from "./reading";
import { SaveProfile } from "./SaveProfile";

interface Props {
  inspection: Inspection;
  roles: Schemas["RoleOffer"][];
  uploadId?: string;
  reading: Reading;
  onChange: (reading: Reading) => void;
}

export function AsRead(props: Props): ReactNode {
  const { inspection, uploadId, reading } = props;
  const { columns, labels, findings, labelled, source } = inspection;
  const profile = source.profile
    ? ` Read with the profile ${source.profile}.`
    : "";

  return (
    <>
      {columns.length > 0 && (
        <Card
          title="Columns"
          intro={`Hide whatever an analyst wrote after deciding, or the agent is given the answer.${profile}`}
          actions={
            uploadId && <SaveProfile uploadId={uploadId} reading={reading} />
          }
        >
          <ColumnTable {...props} columns={columns} />
        </Card>
      )}
      {labels.length > 0 && (
        <Card
          title="Labels"
          intro={`${counted(findings, "closed alert")}, ${count(labelled)} with a usable label.`}
        >
          <LabelTable {...props} labels={labels} />
        </Card>
      )}
    </>
  );
}
