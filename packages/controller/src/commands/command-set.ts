import { byOpcode, type IoCommandFacts, type OpcodeTable } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import type { BlockRange } from "./range-list.js";

/**
 * How a controller executes an I/O command. The dispatcher calls `execute` only after it has made
 * every check that the command's facts ask for. The handler must end the request, now or later.
 */
interface Handler {
  readonly execute: (request: Request, namespace: ServedNamespace) => void;
}

/** The same for a command with a list of ranges, which is called once it has reached the store. */
interface ListHandler {
  readonly execute: (request: Request, namespace: ServedNamespace, ranges: BlockRange[]) => void;
}

interface Broadcast {
  /** Executes it for the NSID that means all namespaces. Without this, that NSID is invalid. */
  readonly executeOnAll?: (request: Request) => void;
}

/** All that a controller knows of one I/O command. */
export type IoDescriptor = IoCommandFacts &
  Broadcast &
  (({ readonly range: "none" | "single" } & Handler) | ({ readonly range: "list" } & ListHandler));

/** What one kind of namespace is to a host: its I/O commands, and its own Identify structures. */
export interface IoCommandSet {
  /** The Command Set Identifier, which is a `CommandSet`. */
  readonly csi: number;
  readonly commands: OpcodeTable<IoDescriptor>;
  /** Its I/O Command Set specific Identify Controller structure. Without this, that is zeroes. */
  readonly identifyController?: (controller: Controller) => Uint8Array;
  /** The same for Identify Namespace. */
  readonly identifyNamespace?: (namespace: ServedNamespace) => Uint8Array;
  /** That structure for the NSID that means all: what a namespace gets that a host creates. */
  readonly identifyCapabilities?: () => Uint8Array;
}

/** Joins each command's facts to its handler. The compiler refuses a command that has only one. */
export function defineCommandSet<Facts extends Record<string, IoCommandFacts>>(
  identity: Omit<IoCommandSet, "commands">,
  facts: Facts,
  handlers: {
    [Name in keyof Facts]: Broadcast &
      (Facts[Name]["range"] extends "list" ? ListHandler : Handler);
  },
): IoCommandSet {
  // Every descriptor has the same properties in the same order, which keeps reading them fast.
  const descriptors = Object.entries(facts).map(([name, each]) => {
    const { execute, executeOnAll } = handlers[name]!;
    return { ...each, execute, executeOnAll } as IoDescriptor;
  });
  const { csi, identifyController, identifyNamespace, identifyCapabilities } = identity;
  return {
    csi,
    commands: byOpcode(descriptors),
    identifyController,
    identifyNamespace,
    identifyCapabilities,
  };
}
