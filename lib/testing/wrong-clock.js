// Loaded with `--import`, it sets its process's clock off by CLOCK_SKEW_MS. SIGUSR2 steps it as far the other way.
let skewMs = Number(process.env.CLOCK_SKEW_MS);
process.on('SIGUSR2', () => (skewMs = -skewMs));

const trueNow = Date.now;
Date.now = () => trueNow() + skewMs;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, subclass) =>
    Reflect.construct(target, args.length ? args : [Date.now()], subclass),
});
