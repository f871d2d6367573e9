import {
  flexRender,
  getCoreRowModel,
  useReactTable,
} from "@tanstack/react-table";
import type { CellContext, ColumnDef } from "@tanstack/react-table";
import type { ReactNode } from "react";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** For a column of boxes or buttons, which takes no more room than they do. */
  isNarrow?: boolean;
}

interface Props<Row> {
  /** What a screen reader calls the table. */
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  idOf: (row: Row, position: number) => string;
}

/** One component draws every cell, so a control in a cell keeps its focus when the columns are made anew. */
function Cell<Row>({ column, row }: CellContext<Row, unknown>): ReactNode {
  return (column.columnDef.meta as Column<Row>).cell(row.original);
}

function definitionOf<Row>(column: Column<Row>): ColumnDef<Row> {
  return { id: column.header, meta: column, cell: Cell };
}

/** On a phone, each row becomes a card whose cells are named by `data-header`. */
export function DataTable<Row>(props: Props<Row>): ReactNode {
  const table = useReactTable({
    data: props.rows,
    columns: props.columns.map(definitionOf),
    getRowId: props.idOf,
    getCoreRowModel: getCoreRowModel(),
    autoResetAll: false,
  });

  return (
    <table className="table" aria-label={props.label}>
      <thead>
        <tr>
          {props.columns.map(({ header, isNarrow }) => (
            <th key={header} className={isNarrow ? "narrow" : undefined}>
              {header}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {table.getRowModel().rows.map((row) => (
          <tr key={row.id}>
            {row.getVisibleCells().map((cell) => (
              <td key={cell.id} data-header={cell.column.id}>
                <div>
                  {flexRender(cell.column.columnDef.cell, cell.getContext())}
                </div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
