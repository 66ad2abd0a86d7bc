import { Compass } from 'lucide-react';
import { ButtonLink } from '@/components/ui/button';
import { EmptyState } from '@/components/ui/states';

export default function NotFound() {
  return (
    <main className="grid min-h-dvh place-items-center">
      <title>Not found · Seawall</title>
      <EmptyState
        icon={Compass}
        title="There is no page at this address"
        action={<ButtonLink href="/">Go to the monitor</ButtonLink>}
      />
    </main>
  );
}
