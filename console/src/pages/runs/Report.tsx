/** A report in a frame, and the menu that saves it. */
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Menu, MenuItem, MenuTrigger, Popover } from "react-aria-components";

import { download } from "../../api/files";
import { Button } from "../../ui/Button";
import { Failed } from "../../ui/Notice";

const FORMATS = {
  html: { text: "HTML", extension: "html" },
  pdf: { text: "PDF", extension: "pdf" },
  markdown: { text: "Markdown", extension: "md" },
  json: { text: "JSON", extension: "json" },
  junit: { text: "JUnit", extension: "xml" },
  sarif: { text: "SARIF", extension: "sarif" },
};

export type Format = keyof typeof FORMATS;
export const USUAL_FORMATS: Format[] = ["html", "pdf", "markdown", "json"];

/** The address of the report in each format. */
export type ReportAddress = (format: Format) => string;

interface Props {
  address: ReportAddress;
  /** The saved file's name, without its extension. */
  name: string;
  formats: Format[];
}

export function DownloadMenu({ address, name, formats }: Props): ReactNode {
  const saving = useMutation({
    mutationFn: (format: Format) =>
      download(
        new Request(address(format)),
        `${name}.${FORMATS[format].extension}`,
      ),
  });
  return (
    <>
      <MenuTrigger>
        <Button isPending={saving.isPending}>Download</Button>
        <Popover className="menu">
          <Menu>
            {formats.map((format) => (
              <MenuItem key={format} onAction={() => saving.mutate(format)}>
                {FORMATS[format].text}
              </MenuItem>
            ))}
          </Menu>
        </Popover>
      </MenuTrigger>
      <Failed error={saving.error} />
    </>
  );
}

/** The server's policy puts the report in a sandbox, so text from an alert or an agent cannot reach the console. */
export function ReportFrame({ address }: Pick<Props, "address">): ReactNode {
  return <iframe className="report" title="The report" src={address("html")} />;
}
