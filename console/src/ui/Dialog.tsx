import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import {
  Dialog as AriaDialog,
  Heading,
  Modal,
  ModalOverlay,
} from "react-aria-components";

import { Button } from "./Button";
import { Form } from "./fields";
import { Failed } from "./Notice";

interface DialogProps {
  title: string;
  isOpen: boolean;
  /** Without it, the dialog cannot be dismissed. */
  onClose?: () => void;
  children: ReactNode;
}

export function Dialog(props: DialogProps): ReactNode {
  return (
    <ModalOverlay
      className="backdrop"
      isOpen={props.isOpen}
      onOpenChange={props.onClose}
      isKeyboardDismissDisabled={!props.onClose}
    >
      <Modal className="modal">
        <AriaDialog className="stack">
          <Heading slot="title">{props.title}</Heading>
          {props.children}
        </AriaDialog>
      </Modal>
    </ModalOverlay>
  );
}

interface ActionProps {
  /** The text of the button that opens the dialog. */
  label: string;
  title: string;
  /** The text of the button that acts. It is `label` unless given. */
  confirm?: string;
  look?: "plain" | "primary" | "danger";
  act: () => Promise<unknown>;
  children: ReactNode;
}

/** A button that asks before it acts. If the action fails, the dialog stays open and says why. */
export function ActionDialog(props: ActionProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const acting = useMutation({
    mutationFn: props.act,
    onSuccess: () => setOpen(false),
  });

  function open(): void {
    acting.reset();
    setOpen(true);
  }

  return (
    <>
      <Button look={props.look} onPress={open}>
        {props.label}
      </Button>
      <Dialog
        title={props.title}
        isOpen={isOpen}
        onClose={() => setOpen(false)}
      >
        <Form onSubmit={acting.mutate}>
          {props.children}
          <Failed error={acting.error} />
          <div className="row end">
            <Button onPress={() => setOpen(false)}>Cancel</Button>
            <Button
              type="submit"
              look={props.look === "danger" ? "danger" : "primary"}
              isPending={acting.isPending}
            >
              {props.confirm ?? props.label}
            </Button>
          </div>
        </Form>
      </Dialog>
    </>
  );
}
