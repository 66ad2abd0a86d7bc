// Loaded ahead of the server, to measure it without admission: a fixed pool of calls, and no other rule.
import { AdmissionController } from '@/lib/engine/admission/policy/controller';

const POOL = 512;
const TICKET = { sequence: 0, admittedAt: 0, departedAt: 0, load: 0, spacingMs: 0, paced: false };
let inFlight = 0;

Object.assign(AdmissionController.prototype, {
  tryAdmit: () => (inFlight < POOL && ++inFlight ? TICKET : undefined),
  nextAdmitAt: (now: number) => (inFlight < POOL ? now : Infinity),
  settle: () => void inFlight--,
});
Object.defineProperty(AdmissionController.prototype, 'perSecond', { value: 1_000_000 });
