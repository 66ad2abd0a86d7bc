export { EditWorkflowPage as default } from '@/components/workflows/editor-pages';
