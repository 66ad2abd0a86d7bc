export { WorkflowPage as default } from '@/components/workflows/workflow-page';
