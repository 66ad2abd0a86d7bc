/** A 32-bit counter through MurmurHash3's finaliser. */
export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed, 0x2545f491);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}
