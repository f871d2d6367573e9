import { type RefObject, useEffect, useRef } from "react";

/** An element that takes the focus when `change` has removed whatever had it. It needs a `tabIndex` of -1. */
export function useLostFocus<T extends HTMLElement>(
  change: unknown,
): RefObject<T | null> {
  const element = useRef<T>(null);
  useEffect(() => {
    if (document.activeElement === document.body) {
      element.current?.focus({ preventScroll: true });
    }
  }, [change]);
  return element;
}
