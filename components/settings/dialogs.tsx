import { Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button, IconButton } from '@/components/ui/button';
import { CodeBlock } from '@/components/ui/code-block';
import { Dialog, FormDialog } from '@/components/ui/dialog';
import type { Column } from '@/components/ui/table';
import { useConnection } from '@/lib/client/connection';
import { useFormMutation } from '@/lib/client/hooks';
import type { ApiInput } from '@/lib/contracts/api-call';
import type { Route } from '@/lib/contracts/route';

interface ShownOnceProps {
  title: string;
  description: string;
  text: string;
  onClose: () => void;
}

/** For a value that the server cannot show again. */
export function ShownOnceDialog({ text, ...dialog }: ShownOnceProps) {
  // The value is hidden once the sign-in expires, since the next person at the screen may be someone else.
  const { expired } = useConnection();
  const done = (
    <Button variant="primary" onClick={dialog.onClose}>
      Done
    </Button>
  );
  return (
    <Dialog {...dialog} footer={done}>
      {!expired && <CodeBlock text={text} />}
    </Dialog>
  );
}

interface RemoveProps<R extends Route> {
  verb: string;
  name: string;
  consequence: string;
  /** The words on the button that confirms, if not `verb`. */
  action?: string;
  route: R;
  input: ApiInput<R>;
}

export function RemoveButton<R extends Route>({
  verb,
  name,
  consequence,
  action = verb,
  route,
  input,
}: RemoveProps<R>) {
  const [isAsking, setIsAsking] = useState(false);
  const close = () => setIsAsking(false);
  const remove = useFormMutation(route, close);
  function ask() {
    remove.reset();
    setIsAsking(true);
  }
  return (
    <>
      <IconButton icon={Trash2} label={`${verb} ${name}`} needs="admin" onClick={ask} />
      {isAsking && (
        <FormDialog
          title={`${verb} ${name}?`}
          description={consequence}
          action={action}
          mutation={remove}
          onSubmit={() => remove.mutate(input)}
          onClose={close}
        />
      )}
    </>
  );
}

export const actionsColumn = <Row,>(buttons: (row: Row) => ReactNode): Column<Row> => ({
  header: 'Actions',
  hideHeader: true,
  className: 'w-px',
  cell: (row) => <div className="-mr-2 flex justify-end gap-1">{buttons(row)}</div>,
});
