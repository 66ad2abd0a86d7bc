/** Answers whether a request that arrives at `now` (in milliseconds) is within the limit. */
export type Limiter = (now: number) => boolean;

export function tokenBucket(perSecond: number | ((now: number) => number), burstSeconds: number): Limiter {
  let tokens = Infinity;
  let filledAt = 0;
  return (now) => {
    const rate = typeof perSecond === 'number' ? perSecond : perSecond(now);
    tokens = Math.min(Math.max(1, rate * burstSeconds), tokens + ((now - filledAt) * rate) / 1000);
    filledAt = now;
    if (tokens < 1) return false;
    tokens -= 1;
    return true;
  };
}

export function fixedWindow(limit: number, windowMs = 1000): Limiter {
  let window = 0;
  let used = 0;
  return (now) => {
    if (Math.floor(now / windowMs) !== window) [window, used] = [Math.floor(now / windowMs), 0];
    return ++used <= limit;
  };
}

/** A backend that queues without limit and finishes work whose caller has gone. Answers how long a call takes. */
export function workerPool(workers: number, serviceMs: number): (now: number) => number {
  const freeAt = new Array<number>(workers).fill(0);
  let turn = 0;
  return (now) => {
    turn = (turn + 1) % workers;
    freeAt[turn] = Math.max(now, freeAt[turn] ?? 0) + serviceMs;
    return freeAt[turn]! - now;
  };
}
