import { Keyboard, RotateCw, Search, Settings, Workflow } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useTheme } from 'next-themes';
import { Dialog } from 'radix-ui';
import { useState } from 'react';
import { incidentIntent, type RecoveryIntent } from '@/components/recovery/actions';
import { Kbd } from '@/components/ui/badge';
import { CommandGroup, CommandItem, CommandList } from '@/components/ui/command';
import { Modal } from '@/components/ui/dialog';
import { workflowHref } from '@/components/workflows/links';
import { useApi } from '@/lib/client/hooks';
import { useRoleRefusal } from '@/lib/client/role';
import { monitorHref } from '@/lib/client/run-filter';
import { listIncidents } from '@/lib/contracts/monitor';
import { listWorkflows } from '@/lib/contracts/workflows';
import { isId } from '@/lib/core/id';
import { plural } from '@/lib/core/words';
import { NAVIGATION, SETTINGS_PAGES } from './navigation';
import { THEMES } from './user-menu';

const MOST_INCIDENTS = 8;

export function CommandPalette({ onShow }: { onShow: (next?: 'shortcuts' | RecoveryIntent) => void }) {
  const router = useRouter();
  const { setTheme } = useTheme();
  const [typed, setTyped] = useState('');
  const incidents = useApi(listIncidents, {}, { enabled: !useRoleRefusal('operator') }).data?.items ?? [];
  const workflows = useApi(listWorkflows, {}).data?.items ?? [];
  const q = typed.trim();
  const go = (href: string) => () => {
    onShow();
    router.push(href);
  };

  return (
    <Modal wide lightDismiss onClose={() => onShow()}>
      <Dialog.Title className="sr-only">Command palette</Dialog.Title>
      <CommandList label="Commands" placeholder="Type a command, or search for a run" onType={setTyped}>
        {incidents.length > 0 && (
          <CommandGroup heading="Incidents">
            {incidents.slice(0, MOST_INCIDENTS).map((incident) => (
              <CommandItem
                key={incident.id}
                value={`Retry ${incident.message} ${incident.id}`}
                onSelect={() => onShow(incidentIntent('retry', incident))}
              >
                <RotateCw />
                <span className="shrink-0">Retry {plural(incident.count, 'run')}</span>
                <span className="text-muted truncate">{incident.message}</span>
              </CommandItem>
            ))}
          </CommandGroup>
        )}
        <CommandGroup heading="Go to">
          {NAVIGATION.map(({ label, href, icon: Icon, key }) => (
            <CommandItem key={href} value={`Go to ${label}`} onSelect={go(href)}>
              <Icon />
              <span className="flex-1">{label}</span>
              <span className="text-muted flex gap-1">
                <Kbd>g</Kbd>
                <Kbd>{key}</Kbd>
              </span>
            </CommandItem>
          ))}
          {q &&
            workflows.map(({ name }) => (
              <CommandItem key={name} value={`Workflow: ${name}`} onSelect={go(workflowHref(name))}>
                <Workflow />
                {name}
              </CommandItem>
            ))}
        </CommandGroup>
        <CommandGroup heading="Settings">
          {SETTINGS_PAGES.map(({ label, href }) => (
            <CommandItem key={href} value={`Go to Settings: ${label}`} onSelect={go(href)}>
              <Settings />
              {label}
            </CommandItem>
          ))}
        </CommandGroup>
        <CommandGroup heading="Console">
          {THEMES.map(({ id, label, icon: Icon }) => (
            <CommandItem
              key={id}
              onSelect={() => {
                setTheme(id);
                onShow();
              }}
            >
              <Icon />
              {label}
            </CommandItem>
          ))}
          <CommandItem onSelect={() => onShow('shortcuts')}>
            <Keyboard />
            Keyboard shortcuts
          </CommandItem>
        </CommandGroup>
        {q && (
          <CommandGroup heading="Runs" forceMount>
            <CommandItem forceMount value="search" onSelect={go(isId(q) ? `/runs/${q}` : monitorHref({ q }))}>
              <Search />
              <span className="truncate">{isId(q) ? `Open run ${q}` : `Search runs for “${q}”`}</span>
            </CommandItem>
          </CommandGroup>
        )}
      </CommandList>
    </Modal>
  );
}
