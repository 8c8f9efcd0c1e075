/** What `read`, `write` and the passthru verbs share: one command, with its data in or out. */

import { performance } from "node:perf_hooks";
import type { RawCommand } from "@nvmeof/host-runtime";
import type { Inspector } from "@nvmeof/host-runtime/inspection";
import { DataDirection } from "@nvmeof/nvme";
import { hexDigits, hexDump, linesOf } from "@nvmeof/report/nvme";
import { type Task, toHex } from "@nvmeof/wire";
import { DataFile } from "../output-file.js";
import type { Shown } from "./verb.js";

export interface Transfer {
  readonly isAdmin: boolean;
  readonly command: RawCommand;
  /** Puts the data that is to be sent in the command's buffer. It runs once the guard has agreed. */
  readonly fill: () => Task<void>;
  /** The file for the data that is read, in place of stdout. */
  readonly path: string | undefined;
  /** On stdout that data is bytes, and not a hex dump. */
  readonly isBinary: boolean;
  /** What `--show-command` lists: each field's value, and its digits in hex. */
  readonly fields: Readonly<Record<string, readonly [value: number | bigint, digits: number]>>;
  readonly success: (dw0: number) => string;
  readonly latency: (us: number) => string;
}

type TransferFlags = Readonly<Record<"showCommand" | "dryRun" | "latency" | "force", boolean>>;

export function* transferred(
  inspector: Inspector,
  transfer: Transfer,
  flags: TransferFlags,
): Task<Shown> {
  const { command, path } = transfer;
  const fields = flags.showCommand || flags.dryRun ? Object.entries(transfer.fields) : [];
  const lines = fields.map(([name, field]) => `${name.padEnd(12)} : ${hexDigits(...field)}`);
  const shown = fields.length > 0 && {
    command: Object.fromEntries(fields.map(([name, [value]]) => [name, value])),
  };
  if (flags.dryRun) return { json: { ...shown }, text: () => linesOf(lines) };

  const direction = command.opcode & 3;
  const incoming = direction === DataDirection.toHost ? command.data : undefined;
  const file =
    incoming && path !== undefined ? new DataFile(path, incoming.length, flags.force) : undefined;
  const send = yield* inspector.prepare(transfer.isAdmin, command);
  if (command.data && direction === DataDirection.toController) yield* transfer.fill();
  const startMs = performance.now();
  const { dw0, dw1 } = yield* send();
  const latencyUs = Math.round((performance.now() - startMs) * 1000);
  file?.save(incoming!);

  const [result, bytes] = [transfer.success(dw0), file ? undefined : incoming];
  if (flags.latency) lines.push(transfer.latency(latencyUs));
  // nvme-cli mixes these lines into the data on stdout, which spoils it.
  const isBinary = bytes !== undefined && transfer.isBinary;
  return {
    ...{ bytes, isBinary },
    aside: linesOf([...(isBinary ? lines : []), result]),
    text: () => linesOf(isBinary ? [] : lines) + (bytes ? hexDump(bytes) : ""),
    json: {
      ...{ ...shown, result, dw0, dw1 },
      latency_us: flags.latency ? latencyUs : undefined,
      data: bytes && toHex(bytes),
    },
  };
}
