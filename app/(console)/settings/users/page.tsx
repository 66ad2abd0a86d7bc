export { Users as default } from '@/components/settings/users';
