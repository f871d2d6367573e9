/** Form controls. Lists and boxes are the browser's own, since those work best on a phone. */
import { type ReactNode, useId } from "react";
import {
  FieldError,
  Form as AriaForm,
  Input,
  Label,
  Text,
  TextArea,
  TextField as AriaTextField,
  type TextFieldProps,
} from "react-aria-components";

interface FormProps {
  onSubmit: () => void;
  children: ReactNode;
}

export function Form({ onSubmit, children }: FormProps): ReactNode {
  return (
    <AriaForm
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        // In React, a dialog's form also submits the form that the dialog was opened from.
        event.stopPropagation();
        onSubmit();
      }}
    >
      {children}
    </AriaForm>
  );
}

interface TextProps extends Omit<TextFieldProps, "className" | "children"> {
  label: string;
  hint?: string;
  placeholder?: string;
  /** Values to offer, beside which any other can be typed. */
  suggestions?: readonly string[];
  isLong?: boolean;
}

export function TextField(props: TextProps): ReactNode {
  const { label, hint, placeholder, suggestions, isLong, ...rest } = props;
  const listId = useId();
  return (
    <AriaTextField className="field" autoComplete="off" {...rest}>
      <Label>{label}</Label>
      {isLong ? (
        <TextArea placeholder={placeholder} rows={3} />
      ) : (
        <Input placeholder={placeholder} list={suggestions && listId} />
      )}
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
      {hint && <Text slot="description">{hint}</Text>}
      <FieldError className="fault" />
    </AriaTextField>
  );
}

export interface Choice<T extends string = string> {
  value: T;
  text: string;
}

export function choicesOf<T extends string>(values: readonly T[]): Choice<T>[] {
  return values.map((value) => ({ value, text: value }));
}

interface SelectProps<T extends string> {
  label: string;
  hint?: string;
  /** For a table's cell, whose row and column say enough to the eye. */
  isLabelHidden?: boolean;
  choices: readonly Choice<T>[];
  value: T;
  onChange: (value: T) => void;
}

export function Select<T extends string>(props: SelectProps<T>): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id} className={props.isLabelHidden ? "unseen" : ""}>
        {props.label}
      </label>
      <select
        id={id}
        value={props.value}
        aria-describedby={props.hint && `${id}-hint`}
        onChange={(event) => props.onChange(event.target.value as T)}
      >
        {props.choices.map(({ value, text }) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
      {props.hint && (
        <span id={`${id}-hint`} slot="description">
          {props.hint}
        </span>
      )}
    </div>
  );
}

interface CheckboxProps {
  label: string;
  hint?: string;
  isLabelHidden?: boolean;
  isChecked: boolean;
  onChange: (isChecked: boolean) => void;
}

export function Checkbox(props: CheckboxProps): ReactNode {
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={props.isChecked}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      <span className={props.isLabelHidden ? "unseen" : ""}>
        {props.label}
        {props.hint && <small className="muted">{props.hint}</small>}
      </span>
    </label>
  );
}

/** The list with the item in it, or without. */
export function withItem<T>(list: readonly T[], item: T, isIn: boolean): T[] {
  const others = list.filter((other) => other !== item);
  return isIn ? [...others, item] : others;
}
