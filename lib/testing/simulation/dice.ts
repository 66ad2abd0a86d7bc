import { hash } from 'node:crypto';
import { seededRandom } from '../random';

/** Random choices from one seed. Each `purpose` has a stream of its own, so one more roll here shifts nothing there. */
export class Dice {
  readonly random: () => number;

  constructor(seed: number, purpose: string) {
    this.random = seededRandom(hash('sha1', `${seed} ${purpose}`, 'buffer').readInt32LE());
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  /** A whole number, with both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[this.between(0, items.length - 1)];
  }

  pickByWeight<Item extends { weight: number }>(items: readonly Item[]): Item | undefined {
    let left = this.random() * items.reduce((sum, { weight }) => sum + weight, 0);
    return items.find(({ weight }) => (left -= weight) < 0);
  }

  bytes(length: number): Buffer {
    return Buffer.from(Array.from({ length }, () => this.between(0, 255)));
  }
}
