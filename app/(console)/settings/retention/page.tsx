export { Retention as default } from '@/components/settings/retention';
