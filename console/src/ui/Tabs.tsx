import type { ReactNode } from "react";
import { Link } from "react-router";

interface Props {
  label: string;
  /** Each is a link, so the one that is open is in the address. */
  tabs: { to: string; text: string; isOpen: boolean }[];
}

export function Tabs({ label, tabs }: Props): ReactNode {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ to, text, isOpen }) => (
        <Link key={to} to={to} aria-current={isOpen || undefined}>
          {text}
        </Link>
      ))}
    </nav>
  );
}
