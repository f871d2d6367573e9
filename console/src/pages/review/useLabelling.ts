/** Gives labels, and takes them back while the server still holds them. */
import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";

import { client, dataOf } from "../../api/client";
import { Failure } from "../../api/failure";
import { asSentence } from "../../api/sentences";
import { refresh } from "../../api/queries";
import type { Disposition } from "../../api/types";
import { counted } from "../../ui/words";
import { type Entry, REVIEWER, titleOf } from "./reviewer";
import { type Given, useGiven } from "./useGiven";

/** The second click of a double click would land on the next alert, which nobody has read. */
const REST_MS = 600;

export interface Label {
  entries: Entry[];
  /** Without it, the agent's verdict is accepted. */
  disposition?: Disposition;
  note?: string;
}

export interface Labelling {
  give: (label: Label) => void;
  undo: (given: Given) => void;
  /** The newest first. */
  given: Given[];
  isBusy: boolean;
  error: unknown;
}

function post({ entries, disposition, note }: Label) {
  const ids = entries.map((entry) => entry.id);
  const body = { reviewer: REVIEWER, ids, disposition, note };
  return dataOf(client.POST("/api/v1/review/labels", { body }));
}

type Receipt = Awaited<ReturnType<typeof post>>;

function givenBy(label: Label, receipt: Receipt, undoId: string): Given {
  const [first] = label.entries;
  const isOne = first && label.entries.length === 1;
  return {
    undoId,
    ids: receipt.labelled,
    subject: isOne ? titleOf(first) : counted(receipt.labelled.length, "alert"),
    disposition: label.disposition,
    queue: first?.verdict ? "approvals" : "audit",
    undoUntil: Date.now() + receipt.undo_seconds * 1000,
  };
}

function skippedIn({ skipped }: Receipt): Failure | undefined {
  if (skipped.length === 0) {
    return undefined;
  }
  const reasons = new Set(skipped.map(({ reason }) => asSentence(reason)));
  const opening = `Your label was not given to ${counted(skipped.length, "alert")}.`;
  return new Failure([opening, ...reasons].join(" "), 409);
}

export function useLabelling(onUndone: (given: Given) => void): Labelling {
  const { given, add, remove } = useGiven();
  const [error, setError] = useState<unknown>();
  const [isBusy, showBusy] = useState(false);
  // State changes only at the next drawing, and two presses can come before it.
  const busy = useRef(false);

  function setBusy(value: boolean): void {
    busy.current = value;
    showBusy(value);
  }

  const giving = useMutation({
    mutationFn: post,
    onSuccess: (receipt, label) => {
      if (receipt.undo_id && receipt.labelled.length > 0) {
        add(givenBy(label, receipt, receipt.undo_id));
      }
      setError(skippedIn(receipt));
      void refresh("/api/v1/review");
    },
    onError: setError,
    onSettled: () => setTimeout(() => setBusy(false), REST_MS),
  });

  const undoing = useMutation({
    mutationFn: ({ undoId }: Given) =>
      client.DELETE("/api/v1/review/labels/{undo_id}", {
        params: { path: { undo_id: undoId } },
      }),
    onSuccess: (_, undone) => {
      remove(undone.undoId);
      setError(undefined);
      onUndone(undone);
      return refresh("/api/v1/review");
    },
    onError: setError,
  });

  function give(label: Label): void {
    if (!busy.current) {
      setBusy(true);
      giving.mutate(label);
    }
  }

  function undo(one: Given): void {
    if (!undoing.isPending) {
      undoing.mutate(one);
    }
  }

  return { give, undo, given, isBusy, error };
}
