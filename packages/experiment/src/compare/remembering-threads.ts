import { createHash } from "node:crypto";
import { deserialize, serialize } from "node:v8";
import { LRUCache } from "lru-cache";
import type { SimulationReply, SimulationRequest } from "../workers/simulation.js";
import { SimulationThreads } from "./simulation-threads.js";

const MAX_REMEMBERED_BYTES = 128 * 2 ** 20;

const digestOf = (value: unknown): string =>
  createHash("sha256").update(serialize(value)).digest("base64url");

/** A simulation always gives the same answer, so these threads run none twice. */
export class RememberingThreads extends SimulationThreads {
  readonly #replies = new LRUCache<string, Buffer>({
    maxSize: MAX_REMEMBERED_BYTES,
    sizeCalculation: ({ length }) => length,
  });

  override async simulate(
    request: SimulationRequest,
    signal?: AbortSignal,
  ): Promise<SimulationReply> {
    const key = digestOf(request.simulation);
    const known = this.#replies.get(key);
    if (known) return deserialize(known) as SimulationReply;
    const reply = await super.simulate(request, signal);
    this.#replies.set(key, serialize(reply));
    return reply;
  }
}
