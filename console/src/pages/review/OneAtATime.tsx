/** The open alert with its labels, beside the queue. */
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef, useState } from "react";

import { api, client, dataOf } from "../../api/client";
import { useScope } from "../../api/session";
import type { Disposition } from "../../api/types";
import { TextField } from "../../ui/fields";
import { Loaded } from "../../ui/Loaded";
import { Failed, Notice } from "../../ui/Notice";
import { useLostFocus } from "../../ui/useLostFocus";
import { given, time } from "../../ui/words";
import { AlertCard } from "./AlertCard";
import { LabelBar } from "./LabelBar";
import { type Entry, type Queue, REVIEWER, titleOf } from "./reviewer";
import type { Labelling } from "./useLabelling";

/** A lock lasts two minutes. It is not renewed while the tab is hidden. */
const RENEW_LOCK_MS = 45_000;

interface Props {
  queue: Queue;
  entries: Entry[];
  openId: string;
  onOpen: (id: string) => void;
  labelling: Labelling;
}

/** The first alert after this one that nobody else has, going round at the end. */
function nextFree(entries: Entry[], id: string): string {
  const position = entries.findIndex((entry) => entry.id === id);
  const later = entries.slice(position + 1);
  const earlier = entries.slice(0, Math.max(position, 0));
  return [...later, ...earlier].find((entry) => !entry.taken_by)?.id ?? "";
}

function takeLock(id: string): Promise<unknown> {
  return dataOf(
    client.POST("/api/v1/review/{id}/lock", {
      params: { path: { id } },
      body: { reviewer: REVIEWER },
    }),
  );
}

function QueueList({ entries, openId, onOpen }: Props): ReactNode {
  return (
    <ol className="queue" aria-label="Waiting alerts">
      {entries.map((entry) => (
        <li key={entry.id}>
          <button
            aria-current={entry.id === openId}
            onClick={() => onOpen(entry.id)}
          >
            {titleOf(entry)}
            <small className="muted">
              {[entry.host, time(entry.time)].filter(Boolean).join(" · ")}
            </small>
            {entry.taken_by && <small>Taken by {entry.taken_by}</small>}
          </button>
        </li>
      ))}
    </ol>
  );
}

/** Brings each further alert into sight once it has loaded, so that no label is given to one that is off the screen. */
function useInSight(openId: string, hasLoaded: boolean) {
  const top = useLostFocus<HTMLDivElement>(openId);
  const seenId = useRef(openId);
  useEffect(() => {
    if (!hasLoaded || !top.current || seenId.current === openId) {
      return;
    }
    seenId.current = openId;
    const y = top.current.getBoundingClientRect().top;
    if (y < 0 || y > innerHeight / 2) {
      top.current.scrollIntoView();
    }
  }, [openId, hasLoaded, top]);
  return top;
}

/** Opens the next alert once the label has been taken, unless the reviewer has opened another meanwhile. */
function useMovingOn({ openId, onOpen, labelling }: Props) {
  const [move, setMove] = useState<{ from: string; to: string }>();
  const isLabelled = labelling.given.some(({ ids }) => ids.includes(openId));
  useEffect(() => {
    if (isLabelled) {
      onOpen(move?.from === openId ? move.to : "");
    }
  }, [isLabelled, move, openId, onOpen]);
  return setMove;
}

function OpenAlert(props: Props): ReactNode {
  const { queue, entries, openId, onOpen, labelling } = props;
  const moveOn = useMovingOn(props);
  const mayLabel = useScope("triage:write");
  const [notes, setNotes] = useState<Record<string, string>>({});
  const detail = api.useQuery("get", "/api/v1/review/{id}", {
    params: { path: { id: openId } },
  });
  const lock = useQuery({
    queryKey: ["lock", openId],
    queryFn: () => takeLock(openId),
    enabled: mayLabel,
    refetchInterval: RENEW_LOCK_MS,
    gcTime: 0,
  });
  const top = useInSight(openId, detail.isSuccess);
  const note = notes[openId] ?? "";
  const next = nextFree(entries, openId);

  function give(disposition?: Disposition): void {
    if (detail.data) {
      const { entry } = detail.data;
      const label = { entries: [entry], disposition, note: given(note) };
      moveOn({ from: openId, to: next });
      labelling.give(label);
    }
  }

  return (
    <div className="stack" ref={top} tabIndex={-1}>
      {mayLabel ? (
        <LabelBar
          canAccept={(detail.data?.queue ?? queue) === "approvals"}
          isReady={detail.isSuccess && lock.isSuccess && !labelling.isBusy}
          onLabel={give}
          onNext={() => onOpen(next || openId)}
        />
      ) : (
        <Notice>Giving a label takes a key with the scope triage:write.</Notice>
      )}
      <Failed error={!detail.error && lock.error} onRetry={lock.refetch} />
      <Loaded query={detail}>
        {(alert) => (
          <AlertCard alert={alert}>
            {mayLabel && (
              <TextField
                label="A note with your label (optional)"
                value={note}
                onChange={(text) => setNotes({ ...notes, [openId]: text })}
              />
            )}
          </AlertCard>
        )}
      </Loaded>
    </div>
  );
}

export function OneAtATime(props: Props): ReactNode {
  const { entries, openId, onOpen } = props;
  const firstFree = nextFree(entries, "");

  // The alert is pinned in the address, so a change in the queue never swaps it under its reader.
  useEffect(() => {
    if (!openId && firstFree) {
      onOpen(firstFree);
    }
  }, [openId, firstFree, onOpen]);

  return (
    <div className="review">
      {openId ? (
        <OpenAlert {...props} />
      ) : (
        <div>
          {!firstFree && <Notice>Others are reviewing all of these.</Notice>}
        </div>
      )}
      <QueueList {...props} />
    </div>
  );
}
