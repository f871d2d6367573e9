import type { ReactNode } from "react";
import { Button as AriaButton, type ButtonProps } from "react-aria-components";

interface Props extends Omit<ButtonProps, "className"> {
  look?: "plain" | "primary" | "quiet" | "danger" | "skip";
}

/** While it `isPending`, it keeps the focus and ignores presses. */
export function Button({ look = "plain", ...rest }: Props): ReactNode {
  return <AriaButton className={`button ${look}`} {...rest} />;
}
