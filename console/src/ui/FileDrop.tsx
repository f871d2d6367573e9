import type { ReactNode } from "react";
import { DropZone, FileTrigger, Text } from "react-aria-components";
import type { DropItem } from "react-aria-components";

import { Button } from "./Button";

interface Props {
  hint: string;
  /** The file that was chosen last. */
  name?: string;
  onFile: (file: File) => void;
  children?: ReactNode;
}

export function FileDrop({ hint, name, onFile, children }: Props): ReactNode {
  async function drop(items: DropItem[]): Promise<void> {
    const item = items.find((item) => item.kind === "file");
    if (item) {
      onFile(await item.getFile());
    }
  }

  function choose(files: FileList | null): void {
    if (files?.[0]) {
      onFile(files[0]);
    }
  }

  return (
    <DropZone className="drop" onDrop={(event) => void drop(event.items)}>
      {name && <strong>{name}</strong>}
      <Text slot="label" className="muted">
        {hint}
      </Text>
      <div className="row">
        <FileTrigger onSelect={choose}>
          <Button>Choose a file</Button>
        </FileTrigger>
        {children}
      </div>
    </DropZone>
  );
}
