/** Just enough of WebAssembly's binary format to write one function. */

/** Instructions as bytes, nested in any way. An operation follows its operands. */
export type Code = readonly (number | Code)[];

/** A function from integers to an integer. */
export interface Definition {
  readonly parameters: number;
  /** How many more integers it has, which begin as zero. */
  readonly locals: number;
  readonly body: Code;
}

export interface Program {
  /** One WebAssembly page, 64 KiB. */
  readonly memory: Uint8Array;
  readonly run: (...parameters: number[]) => number;
}

// Node's typings leave WebAssembly to the browser's.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => {
    exports: { run: Program["run"]; memory: { buffer: ArrayBuffer } };
  };
};

const MAGIC_AND_VERSION = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const Section = { type: 1, function: 3, memory: 5, export: 7, code: 10 } as const;
const Type = { none: 0x40, function: 0x60, i32: 0x7f } as const;
const Export = { function: 0, memory: 2 } as const;
const Op = { loop: 0x03, if: 0x04, end: 0x0b, branchIf: 0x0d, get: 0x20, set: 0x21 } as const;
const VECTOR = 0xfd;
const UNALIGNED = 0;

/** LEB128 of a number that is not negative, with the sign bit left clear. */
const integer = (value: number): Code =>
  value < 0x40 ? [value] : [(value & 0x7f) | 0x80, integer(value >>> 7)];
const bytesOf = (code: Code): number[] =>
  code.flatMap((part) => (typeof part === "number" ? part : bytesOf(part)));
const sized = (code: Code): Code => [integer(bytesOf(code).length), code];
const section = (id: number, ...entries: Code[]): Code => [id, sized([entries.length, entries])];
const exported = (name: string, kind: number): Code => [sized([...Buffer.from(name)]), kind, 0];

const binary =
  (...op: number[]) =>
  (a: Code, b: Code): Code => [a, b, op];
const load =
  (...op: number[]) =>
  (address: Code, offset: number): Code => [address, op, UNALIGNED, integer(offset)];
const store =
  (...op: number[]) =>
  (address: Code, offset: number, value: Code): Code =>
    load(...op)([address, value], offset);

export const i32 = {
  constant: (value: number): Code => [0x41, integer(value)],
  load: load(0x28),
  loadByte: load(0x2d),
  store: store(0x36),
  lessThan: binary(0x49),
  add: binary(0x6a),
  subtract: binary(0x6b),
  and: binary(0x71),
  xor: binary(0x73),
  shiftLeft: binary(0x74),
  shiftRight: binary(0x76),
};

export const v128 = {
  zero: [VECTOR, 0x0c, Array<number>(16).fill(0)] as Code,
  load: load(VECTOR, 0x00),
  store: store(VECTOR, 0x0b),
  xor: binary(VECTOR, 0x51),
};

/** A variable of the function. The parameters come first. */
export class Local {
  readonly get: Code;
  readonly #index: number;

  constructor(index: number) {
    this.get = [Op.get, index];
    this.#index = index;
  }

  set(value: Code): Code {
    return [value, Op.set, this.#index];
  }
}

export const when = (test: Code, body: Code): Code => [test, Op.if, Type.none, body, Op.end];

/** `for (; counter < end; counter += step) body` */
export function forRange(counter: Local, end: Code, step: number, body: Code): Code {
  const goesOn = i32.lessThan(counter.get, end);
  const advance = counter.set(i32.add(counter.get, i32.constant(step)));
  return when(goesOn, [Op.loop, Type.none, body, advance, goesOn, Op.branchIf, 0, Op.end]);
}

/** Undefined under `--jitless`, on a processor without SIMD, or with too little address space. */
export function instantiate({ parameters, locals, body }: Definition): Program | undefined {
  const integers = (count: number): Code => sized(Array<number>(count).fill(Type.i32));
  const onePage = [0, 1];
  const oneRunOfLocals = [1, locals, Type.i32];
  const module = [
    MAGIC_AND_VERSION,
    section(Section.type, [Type.function, integers(parameters), integers(1)]),
    section(Section.function, [0]),
    section(Section.memory, onePage),
    section(Section.export, exported("run", Export.function), exported("memory", Export.memory)),
    section(Section.code, sized([oneRunOfLocals, body, Op.end])),
  ];
  try {
    const compiled = new WebAssembly.Module(Uint8Array.from(bytesOf(module)));
    const { run, memory } = new WebAssembly.Instance(compiled).exports;
    return { run, memory: new Uint8Array(memory.buffer) };
  } catch {
    return undefined;
  }
}
