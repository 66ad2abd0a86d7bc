import clsx from 'clsx';
import { X } from 'lucide-react';
import { Dialog as Primitive } from 'radix-ui';
import { useState, type KeyboardEvent, type ReactNode, type SubmitEvent, type SyntheticEvent } from 'react';
import { Button, type ButtonProps, IconButton } from './button';
import { FormErrors } from './form-errors';

interface ModalProps {
  /** Without it, the modal can't be dismissed. */
  onClose?: () => void;
  /** Whether a click outside closes it. Off for forms, where a stray click would lose typed text. */
  lightDismiss?: boolean;
  /** What Esc does in place of closing it. */
  onEscape?: () => void;
  wide?: boolean;
  children: ReactNode;
}

/** The bare frame: centred near the top, or a bottom sheet on a phone. It is open while it is rendered. */
export function Modal({ onClose, onEscape, lightDismiss, wide, children }: ModalProps) {
  const [opener] = useState(() => document.activeElement);
  return (
    <Primitive.Root open onOpenChange={onClose}>
      <Primitive.Portal>
        <Primitive.Overlay className="bg-scrim fixed inset-0 z-50 flex items-end justify-center md:items-start md:px-4 md:pt-[9dvh]">
          <Primitive.Content
            aria-modal
            aria-describedby={undefined}
            onKeyDown={pressSubmitOnModEnter}
            onEscapeKeyDown={(event) => {
              if (!onEscape) return;
              event.preventDefault();
              onEscape();
            }}
            onInteractOutside={(event) => lightDismiss || event.preventDefault()}
            onOpenAutoFocus={(event) => {
              const content = event.target as HTMLElement;
              event.preventDefault();
              // On a touch screen, focusing a field would cover the dialog with the keyboard.
              const field =
                matchMedia('(pointer: fine)').matches &&
                (content.querySelector('[data-autofocus]') ?? content.querySelector('input, select'));
              (field instanceof HTMLElement ? field : content).focus({ preventScroll: true });
            }}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
            className={clsx(
              'bg-raised shadow-float animate-enter flex max-h-[92dvh] w-full flex-col overflow-hidden rounded-t-xl border outline-none md:max-h-[86dvh] md:rounded-xl',
              wide ? 'md:max-w-2xl' : 'md:max-w-md',
            )}
          >
            {children}
          </Primitive.Content>
        </Primitive.Overlay>
      </Primitive.Portal>
    </Primitive.Root>
  );
}

interface DialogProps extends Omit<ModalProps, 'lightDismiss' | 'onEscape' | 'children'> {
  title: string;
  description?: ReactNode;
  footer?: ReactNode;
  children?: ReactNode;
}

function Sections({ title, description, onClose, footer, children }: DialogProps) {
  return (
    <>
      <div className="flex items-start gap-3 px-5 pt-4 pb-3">
        <div className="min-w-0 flex-1">
          <Primitive.Title className="text-base font-semibold wrap-anywhere">{title}</Primitive.Title>
          {description && <div className="text-muted mt-0.5 wrap-anywhere">{description}</div>}
        </div>
        {onClose && <IconButton icon={X} aria-label="Close" className="-mr-2" onClick={onClose} />}
      </div>
      <div className="flex min-h-0 flex-col gap-4 overflow-y-auto px-5 pt-1 pb-5 *:shrink-0 empty:hidden">
        {children}
      </div>
      {footer && (
        <div className="flex flex-wrap items-center justify-end gap-2 border-t px-5 py-3">{footer}</div>
      )}
    </>
  );
}

export function Dialog(props: DialogProps) {
  return (
    <Modal wide={props.wide} onClose={props.onClose}>
      <Sections {...props} />
    </Modal>
  );
}

interface FormProps extends DialogProps, Pick<ButtonProps, 'icon' | 'needs' | 'disabledReason'> {
  /** The words on the submit button, which Mod+Enter also presses. */
  action: ReactNode;
  /** Its error is shown by `FormErrors`. After a success the button stays busy, until the dialog has gone. */
  mutation?: { error: Error | null; isPending: boolean; isSuccess: boolean };
  onSubmit: () => void;
  onClose: () => void;
}

const TEXT_FIELDS = 'input:not([type=checkbox], [type=radio], [type=file]), textarea, [contenteditable=true]';

export function FormDialog(props: FormProps) {
  const { action, icon, needs, disabledReason, mutation, onSubmit, onClose, children } = props;
  // People press Esc by habit, and to leave the editor. So once they have typed something, it asks before closing.
  const [typing, setTyping] = useState<'none' | 'typed' | 'asking'>('none');
  function noteTyping({ target }: SyntheticEvent) {
    if ((target as Element).closest(TEXT_FIELDS)) setTyping('typed');
  }
  function submit(event: SubmitEvent) {
    event.preventDefault();
    event.stopPropagation();
    onSubmit();
  }
  const footer = (
    <>
      {typing === 'asking' ? (
        <p role="alert" className="text-warning mr-auto font-medium max-md:basis-full">
          Closing discards what you typed.
        </p>
      ) : (
        props.footer
      )}
      <Button variant={typing === 'asking' ? 'secondary' : 'ghost'} onClick={onClose}>
        {typing === 'asking' ? 'Discard' : 'Not now'}
      </Button>
      <Button
        type="submit"
        variant="primary"
        icon={icon}
        needs={needs}
        disabledReason={disabledReason}
        busy={mutation?.isPending || mutation?.isSuccess}
      >
        {action}
      </Button>
    </>
  );
  return (
    <Modal
      wide={props.wide}
      onClose={onClose}
      onEscape={typing === 'none' ? undefined : () => setTyping('asking')}
    >
      <form
        noValidate
        className="flex min-h-0 flex-col"
        onSubmit={submit}
        onInput={noteTyping}
        onPaste={noteTyping}
      >
        <Sections {...props} footer={footer}>
          <FormErrors error={mutation?.error ?? null}>{children}</FormErrors>
        </Sections>
      </form>
    </Modal>
  );
}

/** Handled on the dialog's frame, which has the focus when no field does. */
function pressSubmitOnModEnter(event: KeyboardEvent<HTMLElement>) {
  if (event.key !== 'Enter' || !(event.metaKey || event.ctrlKey)) return;
  event.preventDefault();
  event.currentTarget.querySelector<HTMLElement>('[type=submit]')?.click();
}
