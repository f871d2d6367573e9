/** A field for a number. It keeps the text, so that a slip is shown and never read as "no limit". */
import type { ComponentProps, ReactNode } from "react";

import { TextField } from "./fields";

/** Nothing for an empty field, and NaN for what is no number. */
export function numberIn(text: string): number | undefined {
  const trimmed = text.trim();
  if (trimmed === "") {
    return undefined;
  }
  // A comma is refused, since 1,000 is a thousand to some and one to others.
  return /^\d*\.?\d+$/.test(trimmed) ? Number(trimmed) : NaN;
}

export function shareIn(percent: string): number | undefined {
  const number = numberIn(percent);
  return number === undefined ? undefined : number / 100;
}

/** JSON writes NaN as null, which a server reads as not given. */
export function hasUnreadNumber(request: unknown): boolean {
  if (typeof request === "object" && request !== null) {
    return Object.values(request).some(hasUnreadNumber);
  }
  return Number.isNaN(request);
}

function faultOf(text: string): string | null {
  return Number.isNaN(numberIn(text))
    ? "Write a number in digits, such as 1500 or 2.5."
    : null;
}

type Props = ComponentProps<typeof TextField>;

export function NumberField(props: Props): ReactNode {
  return (
    <TextField
      inputMode="decimal"
      validationBehavior="aria"
      validate={faultOf}
      {...props}
    />
  );
}
