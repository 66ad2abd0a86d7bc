import { Activity, LifeBuoy, ScrollText, Settings, Waypoints, Workflow, type LucideIcon } from 'lucide-react';

interface Entry {
  label: string;
  href: string;
  icon: LucideIcon;
  /** Pressed after `g`. */
  key: string;
  /** Another path that belongs to this entry. */
  also?: string;
}

export const NAVIGATION: Entry[] = [
  { label: 'Monitor', href: '/', icon: Activity, key: 'm', also: '/runs' },
  { label: 'Recoveries', href: '/recoveries', icon: LifeBuoy, key: 'r' },
  { label: 'Destinations', href: '/destinations', icon: Waypoints, key: 'd' },
  { label: 'Workflows', href: '/workflows', icon: Workflow, key: 'w', also: '/deployments' },
  { label: 'Audit', href: '/audit', icon: ScrollText, key: 'a' },
  { label: 'Settings', href: '/settings', icon: Settings, key: 's' },
];

export const SETTINGS_PAGES = (
  ['Secrets', 'Variables', 'Users', 'Tokens', 'Alerts', 'Retention', 'Account'] as const
).map((label) => ({ label, href: `/settings/${label.toLowerCase()}` }));
