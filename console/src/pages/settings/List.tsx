/** What the lists of settings share. */
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { type Column, DataTable } from "../../ui/DataTable";
import { Loaded } from "../../ui/Loaded";
import { Card } from "../../ui/Page";
import { Pager } from "../../ui/Pager";

interface Props<Row> {
  title: string;
  intro: string;
  actions?: ReactNode;
  query: UseQueryResult<{ items: Row[]; next_offset?: number | null }, unknown>;
  columns: Column<Row>[];
  idOf: (row: Row, position: number) => string;
  /** The button of a row. Without it, the key may not change the list. */
  rowAction?: false | ((row: Row) => ReactNode);
}

export function List<Row>(props: Props<Row>): ReactNode {
  const { title, intro, actions, rowAction } = props;
  const columns = rowAction
    ? [...props.columns, { header: "Action", cell: rowAction, isNarrow: true }]
    : props.columns;
  return (
    <Card title={title} intro={intro} actions={actions}>
      <Loaded query={props.query}>
        {(page) => (
          <>
            {page.items.length === 0 ? (
              <p className="muted">There is none yet.</p>
            ) : (
              <DataTable
                label={title}
                rows={page.items}
                columns={columns}
                idOf={props.idOf}
              />
            )}
            <Pager page={page} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
