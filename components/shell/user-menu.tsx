import { LogOut, Monitor, Moon, Sun } from 'lucide-react';
import { useTheme } from 'next-themes';
import { Menu, MenuItem, MenuSeparator } from '@/components/ui/menu';
import { useApiMutation } from '@/lib/client/hooks';
import { signOut, type Me } from '@/lib/contracts/access';

export const THEMES = [
  { id: 'light', label: 'Light theme', icon: Sun },
  { id: 'dark', label: 'Dark theme', icon: Moon },
  { id: 'system', label: 'System theme', icon: Monitor },
];

export function UserMenu({ me }: { me: Me | undefined }) {
  const { theme, setTheme } = useTheme();
  // A full load, so that nothing of this user stays in memory, and their drafts go too.
  const leave = useApiMutation(signOut, {
    onSuccess() {
      sessionStorage.clear();
      location.assign('/sign-in');
    },
  });
  return (
    <Menu
      trigger={
        <button
          type="button"
          aria-label="Account and theme"
          className="hover:bg-line/70 flex h-10 items-center gap-2 rounded-md px-2 text-left"
        >
          <span className="bg-accent-soft text-accent grid size-6 shrink-0 place-items-center rounded-full text-xs font-semibold uppercase">
            {Array.from(me?.name ?? '')[0]}
          </span>
          <span className="min-w-0 max-md:hidden">
            <span className="block truncate text-xs font-medium">{me?.name}</span>
            <span className="text-muted block text-xs capitalize">{me?.role}</span>
          </span>
        </button>
      }
    >
      {THEMES.map(({ id, label, icon }) => (
        <MenuItem key={id} icon={icon} checked={theme === id} onSelect={() => setTheme(id)}>
          {label}
        </MenuItem>
      ))}
      <MenuSeparator />
      <MenuItem icon={LogOut} onSelect={() => leave.mutate({})}>
        Sign out
      </MenuItem>
    </Menu>
  );
}
