export { Tokens as default } from '@/components/settings/tokens';
