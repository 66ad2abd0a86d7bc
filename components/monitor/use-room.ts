import { useSyncExternalStore } from 'react';

const ROOM = {
  /** On a narrow screen an incident's card takes several lines. */
  narrow: { incidents: 1, recoveries: 1 },
  short: { incidents: 4, recoveries: 1 },
  tall: { incidents: 4, recoveries: 3 },
};

function subscribe(onChange: () => void) {
  addEventListener('resize', onChange);
  return () => removeEventListener('resize', onChange);
}

const measure = () => (innerWidth < 1024 ? ROOM.narrow : innerHeight < 900 ? ROOM.short : ROOM.tall);

/** How many incidents and recoveries fit above the list at first, and still leave runs in view. */
export const useRoom = () => useSyncExternalStore(subscribe, measure, () => ROOM.tall);
