'use client';
import { useSearchParams } from 'next/navigation';
import { useEffect } from 'react';
import { AccessFrame } from '@/components/access/access-frame';
import { SignInForm } from '@/components/access/sign-in-form';
import { Note } from '@/components/ui/note';
import { useApi } from '@/lib/client/hooks';
import { consolePath, getMe } from '@/lib/contracts/access';

const FAILURES = new Map([
  ['link_spent', 'That link has been used or has expired. Start the demo again for a new one.'],
  ['signup_disabled', 'Your address has no access here. Ask an admin to add it.'],
  ['account_not_linked', 'Your sign-in provider has not verified your email address.'],
  ['email_not_found', 'Your sign-in provider gave no email address for you.'],
  ['access_denied', 'Your sign-in provider refused the sign-in.'],
]);

export default function SignInPage() {
  const search = useSearchParams();
  const next = consolePath.safeParse(search.get('next')).data ?? '/';
  const failure = search.get('error');
  // Fetched again after any change, so it also notices the sign-in made on this page.
  const isSignedIn = useApi(getMe, {}).isSuccess;
  useEffect(() => {
    if (isSignedIn) location.replace(next);
  }, [isSignedIn, next]);

  return (
    <AccessFrame title="Sign in">
      {failure && (
        <Note tone="warning">
          {FAILURES.get(failure) ??
            "Single sign-on did not finish. Try again; the server's log has the cause."}
        </Note>
      )}
      <SignInForm next={next} />
      <p className="text-muted text-xs">
        Forgot your password? An admin can make you a link to set a new one.
      </p>
    </AccessFrame>
  );
}
