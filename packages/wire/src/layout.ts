import { assert } from "./errors.js";

/** One field of a binary structure. Its `read` and `write` are told where it begins. */
export interface Field<T> {
  readonly offset: number;
  readonly size: number;
  read(bytes: Uint8Array, at: number): T;
  write(bytes: Uint8Array, at: number, value: T): void;
}

type Fields = Record<string, Field<unknown>>;
type Values<F extends Fields> = { [Name in keyof F]: ReturnType<F[Name]["read"]> };

export interface Layout<T> {
  readonly size: number;
  offsetOf(name: keyof T): number;
  /** Fields left out, and reserved bytes, are zero. */
  encode(values: Partial<T>): Uint8Array;
  decode(bytes: Uint8Array, at?: number): T;
}

export type Decoded<L> = L extends Layout<infer T> ? T : never;

/** Declares a fixed-size structure once, for both directions. The data path has its own codecs. */
export function defineLayout<F extends Fields>(size: number, fields: F): Layout<Values<F>> {
  const entries = Object.entries(fields);
  let end = 0;
  for (const [name, field] of entries) {
    assert(field.offset >= end, `${name} follows the field before it`);
    end = field.offset + field.size;
  }
  assert(end <= size, "the fields fit their structure");
  // An object that gains many properties one by one becomes a hash table, five times the size.
  const blank = Object.fromEntries<unknown>(entries.map(([name]) => [name, undefined]));

  return {
    size,
    offsetOf: (name) => fields[name]!.offset,
    encode(values) {
      const bytes = new Uint8Array(size);
      for (const [name, value] of Object.entries(values)) {
        const field = fields[name]!;
        if (value !== undefined) field.write(bytes, field.offset, value);
      }
      return bytes;
    },
    decode(bytes, at = 0) {
      assert(at + size <= bytes.length, "a structure is whole before it is decoded");
      const values = { ...blank };
      for (const [name, field] of entries) values[name] = field.read(bytes, at + field.offset);
      return values as Values<F>;
    },
  };
}

function unsigned(size: number, order: "little" | "big"): (offset: number) => Field<number> {
  const place = (i: number): number => (order === "little" ? i : size - 1 - i);
  return (offset) => ({
    offset,
    size,
    read(bytes, at) {
      let value = 0;
      for (let i = size - 1; i >= 0; i--) value = value * 256 + bytes[at + place(i)]!;
      return value;
    },
    write(bytes, at, value) {
      assert(value >= 0 && value < 256 ** size, "a value fits its field");
      for (let i = 0; i < size; i++) bytes[at + i] = value >>> (8 * place(i));
    },
  });
}

function wide(size: number, order: "little" | "big"): (offset: number) => Field<bigint> {
  const shift = (i: number): bigint => BigInt(8 * (order === "little" ? i : size - 1 - i));
  return (offset) => ({
    offset,
    size,
    read(bytes, at) {
      let value = 0n;
      for (let i = 0; i < size; i++) value |= BigInt(bytes[at + i]!) << shift(i);
      return value;
    },
    write(bytes, at, value) {
      for (let i = 0; i < size; i++) bytes[at + i] = Number((value >> shift(i)) & 0xffn);
    },
  });
}

// Little-endian, as NVMe is, unless the name says otherwise.
export const u8 = unsigned(1, "little");
export const u16 = unsigned(2, "little");
export const u24 = unsigned(3, "little");
export const u32 = unsigned(4, "little");
export const u64 = wide(8, "little");
export const u128 = wide(16, "little");
export const u16be = unsigned(2, "big");
export const u24be = unsigned(3, "big");
export const u32be = unsigned(4, "big");
export const u64be = wide(8, "big");

export function octets(offset: number, size: number): Field<Uint8Array> {
  return {
    offset,
    size,
    read: (bytes, at) => new Uint8Array(bytes.subarray(at, at + size)),
    write: (bytes, at, value) => bytes.subarray(at, at + size).set(value),
  };
}

/** Text filled out with `pad`. Reading stops at the first NUL, and keeps any spaces. */
export function text(offset: number, size: number, pad: " " | "\0"): Field<string> {
  return {
    offset,
    size,
    read(bytes, at) {
      const own = bufferAt(bytes, at, size);
      const end = own.indexOf(0);
      return own.toString("utf8", 0, end < 0 ? size : end);
    },
    write(bytes, at, value) {
      bufferAt(bytes, at, size).fill(pad.charCodeAt(0)).write(value);
    },
  };
}

/** `count` structures, one after another. */
export function array<T>(offset: number, count: number, item: Layout<T>): Field<T[]> {
  return {
    offset,
    size: count * item.size,
    read: (bytes, at) =>
      Array.from({ length: count }, (_, i) => item.decode(bytes, at + i * item.size)),
    write(bytes, at, values) {
      assert(values.length <= count, "the structures fit their array");
      values.forEach((value, i) => bytes.set(item.encode(value), at + i * item.size));
    },
  };
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function bufferAt(bytes: Uint8Array, at: number, size: number): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset + at, size);
}
