import { Lock, Plus } from 'lucide-react';
import { useContext, useState, type ReactNode } from 'react';
import { SETTINGS_PAGES } from '@/components/shell/navigation';
import { Button } from '@/components/ui/button';
import { Section } from '@/components/ui/card';
import { Page } from '@/components/ui/page';
import { EmptyState } from '@/components/ui/states';
import { LinkTabs } from '@/components/ui/tabs';
import { RoleContext } from '@/lib/client/role';

interface Props {
  title: (typeof SETTINGS_PAGES)[number]['label'];
  description: ReactNode;
  /** The page's main button, and the dialog that it opens. */
  add?: { label: string; dialog: (close: () => void) => ReactNode };
  adminOnly?: boolean;
  children: ReactNode;
}

export function SettingsPage({ title, description, add, adminOnly, children }: Props) {
  const [isAdding, setIsAdding] = useState(false);
  const role = useContext(RoleContext);
  const button = add && (
    <Button variant="primary" icon={Plus} needs="admin" onClick={() => setIsAdding(true)}>
      {add.label}
    </Button>
  );
  return (
    <Page title="Settings">
      <div className="-mt-2 flex max-w-5xl flex-col gap-5 max-md:[&>nav]:flex-wrap max-md:[&>nav]:gap-y-0">
        <LinkTabs label="Settings" tabs={SETTINGS_PAGES} />
        <Section title={title} description={description} actions={button}>
          {(!adminOnly || role === 'admin') && children}
          {adminOnly && role && role !== 'admin' && (
            <EmptyState icon={Lock} title="Only admins can see this">
              Your role is {role}.
            </EmptyState>
          )}
        </Section>
      </div>
      {isAdding && add?.dialog(() => setIsAdding(false))}
    </Page>
  );
}
