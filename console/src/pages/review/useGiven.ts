/** The labels that this tab gave. Those that can still be undone outlast a reload. */
import { useEffect, useState } from "react";

import type { Disposition } from "../../api/types";
import type { Queue } from "./reviewer";

const STORED_AS = "probative-labels";
const MOST_REMEMBERED = 20;

export interface Given {
  undoId: string;
  ids: string[];
  /** The alert's rule, or the number of alerts. */
  subject: string;
  disposition?: Disposition;
  queue: Queue;
  /** In milliseconds since 1970. It is taken away once it has passed. */
  undoUntil?: number;
}

function canStillBeUndone({ undoUntil }: Given): boolean {
  return (undoUntil ?? 0) > Date.now();
}

function stored(): Given[] {
  const all = JSON.parse(sessionStorage.getItem(STORED_AS) ?? "[]") as Given[];
  return all.filter(canStillBeUndone);
}

interface GivenList {
  /** The newest first. */
  given: Given[];
  add: (newest: Given) => void;
  remove: (undoId: string) => void;
}

export function useGiven(): GivenList {
  const [given, setGiven] = useState(stored);

  useEffect(() => {
    sessionStorage.setItem(STORED_AS, JSON.stringify(given));
    const oldest = given.findLast((one) => one.undoUntil);
    if (!oldest?.undoUntil) {
      return;
    }
    const close = (one: Given): Given =>
      one === oldest ? { ...one, undoUntil: undefined } : one;
    const wait = oldest.undoUntil - Date.now();
    const timer = setTimeout(() => setGiven((all) => all.map(close)), wait);
    return () => clearTimeout(timer);
  }, [given]);

  return {
    given,
    add: (newest) =>
      setGiven((all) => [newest, ...all].slice(0, MOST_REMEMBERED)),
    remove: (undoId) =>
      setGiven((all) => all.filter((one) => one.undoId !== undoId)),
  };
}
