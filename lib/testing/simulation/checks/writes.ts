import { groupBy } from '@/lib/core/group-by';
import { stepOf } from '../history';
import type { ObservedRun } from '../observer';
import type { Check } from './check';

export const noWriteTwice: Check = {
  name: 'No write is booked twice, unless an operator allowed the repeat',
  *judge({ runs, callsOf, actionsOn }) {
    for (const run of runs) {
      const allowances = actionsOn(run).filter(
        ({ action, allowRepeat }) => allowRepeat && (action === 'retry' || action === 'undo'),
      );
      for (const [name, bookings] of groupBy(
        callsOf(run).filter(({ booked }) => booked),
        ({ name }) => name,
      )) {
        for (const [earlier, { from, query }] of bookings.entries()) {
          // A route that honours keys books twice only if the key has changed, which nothing allows.
          const allowed = query.has('ignoresKeys')
            ? allowances.filter(({ doneAt }) => doneAt! < from).length
            : 0;
          yield (
            earlier > allowed &&
            `${run.id} booked ${name} ${earlier + 1} times, with ${allowed} repeats allowed`
          );
        }
      }
    }
  },
};

export const startOverRepeatsNothing: Check = {
  name: 'Start over repeats no write, unless it was undone or an operator allowed it',
  *judge({ runs, callsOf, lineOf, bookings, actionsOn }) {
    const mayBeRepeated = (run: ObservedRun, name: string) =>
      bookings(run, `undo:${name}`).length > 0 ||
      actionsOn(run).some(({ vertex }) => vertex === `undo:${name}`) ||
      lineOf(run)
        .flatMap(actionsOn)
        .some(({ action, allowRepeat }) => action === 'start_over' && allowRepeat);

    for (const tries of groupBy(runs, ({ work }) => work).values()) {
      for (const [index, run] of tries.entries()) {
        for (const { name } of callsOf(run).filter((call) => call.booked && stepOf(call) === call.name)) {
          for (const older of tries.slice(0, index)) {
            const isRepeat = bookings(older, name).length > 0 && !mayBeRepeated(older, name);
            yield isRepeat && `${run.id} booked ${name}, which ${older.id} had booked`;
          }
        }
      }
    }
  },
};

export const journalThenSend: Check = {
  name: 'A request leaves only after its worker has stored its announcement',
  *judge({ runs, callsOf, announcementsOf }) {
    for (const calls of runs.map(callsOf)) {
      for (const call of calls) {
        const { name, worker, sentAt } = call;
        const sent = calls.filter(
          (each) => each.name === name && each.worker === worker && each.sentAt <= sentAt,
        );
        yield sent.length > announcementsOf(call).length && `${call.runId} sent ${name} unannounced`;
      }
    }
  },
};

export const effectsAreTrue: Check = {
  name: 'A write that is called done was booked, and one with effect "none" was not',
  *judge({ runs, bookings }) {
    for (const run of runs) {
      for (const event of run.events) {
        if (event.type !== 'answer' || event.effect === 'unknown') continue;
        const isBooked = bookings(run, event.step).some(({ sentAt }) => sentAt < event.at);
        const isTrue = isBooked === (event.effect === 'applied');
        yield !isTrue && `${run.id} has effect ${event.effect} for ${event.step}, and the ledger disagrees`;
      }
    }
  },
};
