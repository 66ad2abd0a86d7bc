export { Alerts as default } from '@/components/settings/alerts';
