import { v7, validate } from 'uuid';

/** Ordered by time, so that lists and time ranges need no index but the primary key. */
export const newId = (): string => v7();

export const isId = (text: string): boolean => validate(text);

export const timeOfId = (id: string): number => parseInt(id.slice(0, 8) + id.slice(9, 13), 16);
