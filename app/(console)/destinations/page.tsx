export { DestinationsPage as default } from '@/components/destinations/destinations-page';
