import { useQueryClient } from '@tanstack/react-query';
import { WifiOff } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { SignInForm } from '@/components/access/sign-in-form';
import { Dialog } from '@/components/ui/dialog';
import { useConnection } from '@/lib/client/connection';

/** Shows a lost connection or an expired sign-in on top of the page, so that whatever was typed is kept. */
export function ConnectionStatus() {
  const { lost, expired } = useConnection();
  const client = useQueryClient();
  const wasCutOff = useRef(false);
  useEffect(() => {
    if (wasCutOff.current && !lost && !expired) void client.invalidateQueries();
    wasCutOff.current = lost || expired;
  }, [lost, expired, client]);

  return (
    <>
      <div
        aria-live="assertive"
        className="pointer-events-none fixed inset-x-0 top-2 z-70 flex justify-center px-4"
      >
        {lost && (
          <p className="bg-warning-soft text-warning border-warning/30 shadow-float flex items-center gap-2 rounded-2xl border px-3.5 py-1.5 font-medium">
            <WifiOff className="size-3.5 shrink-0" />
            Connection lost. What you see may be out of date. Reconnecting…
          </p>
        )}
      </div>
      {expired && (
        <Dialog
          title="Your sign-in has expired"
          description="Sign in again to go on. What you typed is kept, unless someone else signs in."
        >
          <SignInForm />
        </Dialog>
      )}
    </>
  );
}
