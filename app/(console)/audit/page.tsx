export { AuditLog as default } from '@/components/audit/audit-log';
