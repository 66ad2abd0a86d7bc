export { RecoveryPage as default } from '@/components/recovery/recovery-page';
