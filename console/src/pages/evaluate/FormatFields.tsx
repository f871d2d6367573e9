import type { ReactNode } from "react";

import { choicesOf, Select, TextField } from "../../ui/fields";
import { AS_FOUND, type Reading } from "./reading";

const ENCODINGS = [
  "windows-1252",
  "windows-1250",
  "windows-1251",
  "gb18030",
  "big5",
  "shift_jis",
  "euc-kr",
];
const TIME_FORMATS = ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%d.%m.%Y %H:%M:%S"];
const ZONES = Intl.supportedValuesOf("timeZone");

interface Props {
  profiles: string[];
  sheets: string[];
  reading: Reading;
  onChange: (reading: Reading) => void;
}

/** What a file does not say about itself. */
export function FormatFields(props: Props): ReactNode {
  const { reading, onChange } = props;
  const bind = (key: "profile" | "encoding" | "timeFormat" | "timezone") => ({
    value: reading[key],
    onChange: (text: string) => onChange({ ...reading, [key]: text }),
  });

  return (
    <div className="fields">
      <Select
        label="Profile"
        choices={[
          { value: "", text: "The one that fits" },
          { value: "none", text: "None" },
          ...choicesOf(props.profiles),
        ]}
        {...bind("profile")}
      />
      {props.sheets.length > 1 && (
        <Select
          label="Sheet"
          choices={[
            { value: "", text: "The one with the alerts" },
            ...choicesOf(props.sheets),
          ]}
          value={reading.sheet}
          // Another sheet has other columns.
          onChange={(sheet) => onChange({ ...AS_FOUND, sheet })}
        />
      )}
      <TextField
        label="Encoding"
        placeholder="UTF-8"
        suggestions={ENCODINGS}
        {...bind("encoding")}
      />
      <TextField
        label="Time format"
        placeholder="Found by itself"
        hint="Such as %d/%m/%Y %H:%M."
        suggestions={TIME_FORMATS}
        {...bind("timeFormat")}
      />
      <TextField
        label="Time zone"
        placeholder="UTC"
        hint="For times that name none."
        suggestions={ZONES}
        {...bind("timezone")}
      />
    </div>
  );
}
