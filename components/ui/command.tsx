import { Command } from 'cmdk';
import type { ComponentProps, ReactNode } from 'react';
import { MENU_ROW } from './menu';

interface Props {
  label: string;
  placeholder: string;
  onType?: (text: string) => void;
  children: ReactNode;
}

const containsEveryWord = (value: string, search: string) =>
  Number(
    search
      .toLowerCase()
      .split(' ')
      .every((word) => value.toLowerCase().includes(word)),
  );

/** A list that narrows as the user types, with arrow keys and Enter. */
export function CommandList({ label, placeholder, onType, children }: Props) {
  return (
    <Command label={label} filter={containsEveryWord} vimBindings={false} loop>
      <Command.Input
        placeholder={placeholder}
        onValueChange={onType}
        maxLength={200}
        className="placeholder:text-muted h-11 w-full border-b px-3 outline-none max-md:text-[16px]"
      />
      <Command.List
        label={label}
        tabIndex={0}
        className="max-h-[min(24rem,50dvh)] scroll-py-1 overflow-y-auto p-1"
      >
        {children}
      </Command.List>
    </Command>
  );
}

export function CommandGroup(props: ComponentProps<typeof Command.Group>) {
  return (
    <Command.Group
      {...props}
      className="*:[[cmdk-group-heading]]:text-muted *:[[cmdk-group-heading]]:px-2 *:[[cmdk-group-heading]]:pt-2 *:[[cmdk-group-heading]]:pb-1 *:[[cmdk-group-heading]]:text-xs"
    />
  );
}

export function CommandItem(props: ComponentProps<typeof Command.Item>) {
  return <Command.Item {...props} className={MENU_ROW} />;
}
