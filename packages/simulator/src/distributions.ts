import type { Random } from "@nvmeof/wire";

/** With a mean of 1. */
export function exponential(random: Random): number {
  return -Math.log(1 - random.fraction());
}

/** Draws factors with a mean of 1 and the standard deviation `spread`, skewed as service times are. */
export function logNormal(random: Random, spread: number): () => number {
  const variance = Math.log(1 + spread * spread);
  const deviation = Math.sqrt(variance);
  return () => {
    const normal = Math.sqrt(2 * exponential(random)) * Math.cos(2 * Math.PI * random.fraction());
    return Math.exp(deviation * normal - variance / 2);
  };
}
