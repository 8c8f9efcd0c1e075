/**
 * What is true of a command on a host and on a controller alike. The direction of its data is not
 * listed, because the opcode's two low bits state it: see `Command.direction`.
 */
export interface CommandFacts {
  readonly opcode: number;
  /** It changes nothing that lasts, so a host may send it to a disk whose data must be kept. */
  readonly isHarmless: boolean;
}

/** One entry for each of the 256 opcodes, which is undefined where there is no such command. */
export type OpcodeTable<Entry> = readonly (Entry | undefined)[];

export function byOpcode<Entry extends { readonly opcode: number }>(
  entries: readonly Entry[],
): OpcodeTable<Entry> {
  return Array.from({ length: 256 }, (_, code) => entries.find(({ opcode }) => opcode === code));
}

/** Each command's opcode, by the command's name. */
export function opcodesOf<Name extends string>(
  commands: Record<Name, CommandFacts>,
): Readonly<Record<Name, number>> {
  const opcodes = Object.entries<CommandFacts>(commands).map(([name, { opcode }]) => [
    name,
    opcode,
  ]);
  return Object.fromEntries(opcodes) as Record<Name, number>;
}
