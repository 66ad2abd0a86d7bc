export { DeploymentPage as default } from '@/components/deploy/deployment-page';
