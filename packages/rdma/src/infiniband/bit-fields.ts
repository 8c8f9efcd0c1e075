import type { Field } from "@nvmeof/wire";

/** Bit fields that share `size` bytes, each with its width, from the most significant on. */
export function bits<Name extends string>(
  offset: number,
  size: number,
  widths: Record<Name, number>,
): Field<Record<Name, number>> {
  let shift = 8 * size;
  const places = Object.entries<number>(widths).map(([name, width]) => ({
    name: name as Name,
    shift: (shift -= width),
    mask: 2 ** width - 1,
  }));
  return {
    offset,
    size,
    read(bytes, at) {
      let word = 0;
      for (let i = 0; i < size; i++) word = (word << 8) | bytes[at + i]!;
      const values = places.map((place) => [place.name, (word >>> place.shift) & place.mask]);
      return Object.fromEntries(values) as Record<Name, number>;
    },
    write(bytes, at, values) {
      let word = 0;
      for (const place of places) word |= (values[place.name] & place.mask) << place.shift;
      for (let i = 0; i < size; i++) bytes[at + i] = word >>> (8 * (size - 1 - i));
    },
  };
}
