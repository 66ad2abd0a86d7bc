import { KeyRound } from 'lucide-react';
import { Button } from '@/components/ui/button';
import { Field, Input } from '@/components/ui/field';
import { ErrorNote, Note } from '@/components/ui/note';
import { useApi, useFormMutation } from '@/lib/client/hooks';
import { useFields } from '@/lib/client/use-fields';
import { getSignInMethods, signIn, startOidcSignIn } from '@/lib/contracts/access';
import { AccessForm } from './form';

interface Props {
  /** Where single sign-on leads afterwards. Without it, it opens in a new tab and this page stays as it is. */
  next?: string;
}

export function SignInForm({ next }: Props) {
  const [body, bind] = useFields({ email: '', password: '' });
  const methods = useApi(getSignInMethods, {}).data;
  const withPassword = useFormMutation(signIn);
  const withProvider = useFormMutation(startOidcSignIn, ({ url }) =>
    open(url, next ? '_self' : '_blank', 'noopener'),
  );

  return (
    <>
      {methods?.needsSetUp && (
        <Note tone="accent" title="There is no admin yet">
          Open the one-time link that Seawall printed when it started.
        </Note>
      )}
      <AccessForm action="Sign in" mutation={withPassword} onSubmit={() => withPassword.mutate({ body })}>
        <Field label="Email" path="email">
          <Input type="email" autoComplete="username" required {...bind('email')} />
        </Field>
        <Field label="Password" path="password">
          <Input type="password" autoComplete="current-password" required {...bind('password')} />
        </Field>
      </AccessForm>
      {methods?.oidc && (
        <Button
          icon={KeyRound}
          busy={withProvider.isPending}
          onClick={() => withProvider.mutate({ body: { next } })}
        >
          Use single sign-on
        </Button>
      )}
      <ErrorNote error={withProvider.error} />
    </>
  );
}
