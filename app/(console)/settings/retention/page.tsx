import { Retention } from '@/components/settings/retention';

export default function RetentionPage() {
  return <Retention />;
}
