import { afterEach, beforeEach } from 'vitest';
import { testClock } from './test-clock';

testClock.startFile();
beforeEach(() => void testClock.runningTests++);
afterEach(() => void testClock.runningTests--);
