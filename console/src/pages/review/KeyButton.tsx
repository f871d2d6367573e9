import type { ComponentProps, ReactNode } from "react";
import { useHotkeys } from "react-hotkeys-hook";

import { Button } from "../../ui/Button";

interface Props extends Pick<
  ComponentProps<typeof Button>,
  "look" | "isPending"
> {
  shortcut: string;
  onPress: () => void;
  children: string;
}

/** A key that is held down presses once, and a key that is pressed in a dialog belongs to the dialog. */
function isNotMeant(event: KeyboardEvent): boolean {
  return event.repeat || document.querySelector("[role=dialog]") !== null;
}

/** A button that one key presses too. */
export function KeyButton({ shortcut, children, ...rest }: Props): ReactNode {
  const options = { enabled: !rest.isPending, ignoreEventWhen: isNotMeant };
  useHotkeys(shortcut, rest.onPress, options);
  return (
    <Button {...rest}>
      {children} <kbd>{shortcut.toUpperCase()}</kbd>
    </Button>
  );
}
