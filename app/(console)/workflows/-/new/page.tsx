export { NewWorkflowPage as default } from '@/components/workflows/editor-pages';
