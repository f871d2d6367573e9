import type { ReactNode } from "react";

import type { Disposition } from "../../api/types";
import { DISPOSITIONS, plain } from "../../ui/words";
import { KeyButton } from "./KeyButton";

interface Props {
  /** Whether the agent's verdict is shown, and so can be accepted. */
  canAccept: boolean;
  isReady: boolean;
  onLabel: (disposition?: Disposition) => void;
  onNext: () => void;
}

export function LabelBar(props: Props): ReactNode {
  const isPending = !props.isReady;
  return (
    <div className="labels row" role="group" aria-label="Your label">
      {props.canAccept && (
        <KeyButton
          shortcut="a"
          look="primary"
          isPending={isPending}
          onPress={() => props.onLabel()}
        >
          Accept
        </KeyButton>
      )}
      {DISPOSITIONS.map((disposition, position) => (
        <KeyButton
          key={disposition}
          shortcut={String(position + 1)}
          isPending={isPending}
          onPress={() => props.onLabel(disposition)}
        >
          {plain(disposition)}
        </KeyButton>
      ))}
      <KeyButton shortcut="n" look="quiet" onPress={props.onNext}>
        Next
      </KeyButton>
    </div>
  );
}
