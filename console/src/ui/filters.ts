/** A page's filters, which live in its address so that it can be reloaded, shared and gone back to. */
import { useEffect, useState } from "react";
import { useSearchParams } from "react-router";

export interface Filters {
  get: (name: string) => string;
  offset: number;
  /** Changes some filters, and goes back to the first page unless `offset` is among them. */
  set: (changes: Record<string, string>, how?: { replace: boolean }) => void;
}

export function useFilters(): Filters {
  const [params, setParams] = useSearchParams();

  const set: Filters["set"] = (changes, how) => {
    const next = new URLSearchParams(params);
    next.delete("offset");
    for (const [name, value] of Object.entries(changes)) {
      if (value === "") {
        next.delete(name);
      } else {
        next.set(name, value);
      }
    }
    setParams(next, how);
  };

  const offset = Number(params.get("offset"));
  return {
    get: (name) => params.get(name) ?? "",
    offset: Number.isInteger(offset) && offset > 0 ? offset : 0,
    set,
  };
}

const TYPING_PAUSE_MS = 300;

/** The text, once it has stopped changing. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
