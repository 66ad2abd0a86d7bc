export { DrillPage as default } from '@/components/drill/drill-page';
