import type { ReactNode } from "react";

import { Button } from "./Button";
import { useFilters } from "./filters";
import { count } from "./words";

export const PAGE_SIZE = 50;

interface Props {
  page: { items: unknown[]; next_offset?: number | null; total?: number };
}

export function Pager({ page }: Props): ReactNode {
  const { offset, set } = useFilters();
  const next = page.next_offset;
  if (offset === 0 && !next) {
    return null;
  }
  const goTo = (to: number): void => set({ offset: to > 0 ? String(to) : "" });
  const range = `${count(offset + 1)} to ${count(offset + page.items.length)}`;
  const total = page.total === undefined ? "" : ` of ${count(page.total)}`;

  return (
    <div className="row end">
      {page.items.length > 0 && <span className="muted">{range + total}</span>}
      <Button
        isDisabled={offset === 0}
        onPress={() => goTo(offset - PAGE_SIZE)}
      >
        Previous page
      </Button>
      <Button isDisabled={!next} onPress={() => goTo(next ?? 0)}>
        Next page
      </Button>
    </div>
  );
}
