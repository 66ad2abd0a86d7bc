export { Monitor as default } from '@/components/monitor/monitor';
