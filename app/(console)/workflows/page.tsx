export { WorkflowList as default } from '@/components/workflows/workflow-list';
