import { Pause, Play, SlidersHorizontal } from 'lucide-react';
import { useState } from 'react';
import { Button } from '@/components/ui/button';
import { Card, Facts } from '@/components/ui/card';
import { Note } from '@/components/ui/note';
import { RelativeTime } from '@/components/ui/relative-time';
import { Loaded } from '@/components/ui/states';
import { Status } from '@/components/ui/status';
import { formatClock } from '@/lib/client/format';
import { useApi } from '@/lib/client/hooks';
import { getDestination, type Destination } from '@/lib/contracts/destinations';
import { formatCount } from '@/lib/core/words';
import { CapDialog, PauseDialog } from './control-dialogs';
import { describeCaps, describeLimit, STATE_LOOKS } from './looks';
import { TrafficChart } from './traffic-chart';
import { WaitingLink } from './waiting-link';

function explain({ state, heldUntil }: Destination): string {
  if (state === 'PAUSED') return 'Nothing is sent. Its steps wait, and spend no retries.';
  if (heldUntil)
    return `It asked for a break with Retry-After. Nothing is sent until ${formatClock(heldUntil)}.`;
  if (state === 'DOWN')
    return 'Many failures and no success. Repeatable steps get their first send; few are resent.';
  if (state === 'THROTTLED') return 'It pushed back, so Seawall is keeping to the rate that it can take.';
  return 'It is taking what it is sent.';
}

function HeldRoutes({ destination: { heldRoutes } }: { destination: Destination }) {
  if (heldRoutes.length === 0) return null;
  return (
    <Note tone="warning" title="Writes that cannot be repeated are held back unsent">
      <ul className="wrap-anywhere">
        {heldRoutes.map(({ route, message }) => (
          <li key={route}>
            <code>{route}</code>: {message}
          </li>
        ))}
      </ul>
      <p className="text-muted">A probe goes about once a minute, and at once when you retry their runs.</p>
    </Note>
  );
}

export function DestinationPanel({ name }: { name: string }) {
  const query = useApi(getDestination, { params: { name } }, { everyMs: 1000 });
  const [dialog, setDialog] = useState<'pause' | 'resume' | 'cap'>();
  const close = () => setDialog(undefined);

  return (
    <Loaded query={query}>
      {(destination) => (
        <Card>
          <div className="flex flex-wrap items-start gap-3">
            <div className="min-w-0 flex-1 basis-64">
              <div className="flex flex-wrap items-center gap-x-3">
                <h2 className="text-base font-semibold wrap-anywhere">{destination.name}</h2>
                <Status {...STATE_LOOKS[destination.state]} />
              </div>
              <p className="text-muted">{explain(destination)}</p>
            </div>
            <div className="flex gap-2">
              <Button icon={SlidersHorizontal} needs="operator" onClick={() => setDialog('cap')}>
                Set caps
              </Button>
              <Button
                variant={destination.paused ? 'primary' : 'secondary'}
                icon={destination.paused ? Play : Pause}
                needs="operator"
                onClick={() => setDialog(destination.paused ? 'resume' : 'pause')}
              >
                {destination.paused ? 'Resume' : 'Pause'}
              </Button>
            </div>
          </div>
          <HeldRoutes destination={destination} />
          <Facts
            large
            facts={{
              'Rate limit': describeLimit(destination),
              'In flight': formatCount(destination.inFlight),
              Waiting: <WaitingLink destination={destination} />,
              Caps: describeCaps(destination),
              'Last success': destination.lastSuccessAt && <RelativeTime at={destination.lastSuccessAt} />,
              'Last failure': destination.lastFailureAt && <RelativeTime at={destination.lastFailureAt} />,
            }}
          />
          <TrafficChart name={destination.name} />
          {dialog === 'cap' && <CapDialog destination={destination} onClose={close} />}
          {dialog && dialog !== 'cap' && (
            <PauseDialog destination={destination} pause={dialog === 'pause'} onClose={close} />
          )}
        </Card>
      )}
    </Loaded>
  );
}
