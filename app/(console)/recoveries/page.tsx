export { RecoveryList as default } from '@/components/recovery/recovery-list';
