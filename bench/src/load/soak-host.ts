import { once } from "node:events";
import { createConnection } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, type Connection, type HostOptions } from "@nvmeof/api";
import { Random } from "@nvmeof/wire";
import { subsystemAt } from "./ways.js";

const BLOCK_BYTES = 512;
/** A host has this many slices of the namespace to itself, and one I/O at a time in each. */
const SLICES = 4;
const SLICE_BLOCKS = 1024;
const SIZES_IN_BLOCKS = [1, 8, 8, 8, 32, 33, 128, 512];
/** Keeps the soak well under a core. */
const PAUSE_MS = 250;
/** Long, so that a busy machine's pauses do not spoil a run. The crowd tests keep-alives. */
const KEEP_ALIVE_SECONDS = 30;

/** One host of the soak. It keeps a copy of all that it writes, and checks each read against it. */
export class SoakHost {
  readonly tally = { visits: 0, failedConnects: 0, ios: 0 };
  readonly #url: string;
  readonly #options: HostOptions;
  readonly #firstLba: number;
  readonly #random: Random;
  readonly #copy = Buffer.alloc(SLICES * SLICE_BLOCKS * BLOCK_BYTES);

  constructor(url: string, options: HostOptions, index: number) {
    this.#url = url;
    this.#options = { ...options, reconnectDelay: 0.05, keepAliveTmo: KEEP_ALIVE_SECONDS };
    this.#firstLba = index * SLICES * SLICE_BLOCKS;
    this.#random = new Random(index);
  }

  connect(): Promise<Connection> {
    const random = this.#random;
    const url = random.below(4) === 0 ? this.#url : subsystemAt(this.#url);
    const digests = { hdrDigest: random.below(2) === 0, dataDigest: random.below(2) === 0 };
    return connect(url, { ...this.#options, ...digests, nrIoQueues: 1 + random.below(4) });
  }

  /** Writes all that is its own, so that the target's store need not grow later. */
  async fill(): Promise<void> {
    const connection = await this.connect();
    await connection.namespaces[0]!.write(this.#firstLba, this.#random.fill(this.#copy));
    await connection.close();
  }

  async work(connection: Connection): Promise<void> {
    await Promise.all(Array.from({ length: SLICES }, (_, slice) => this.#io(connection, slice)));
    await sleep(PAUSE_MS);
  }

  /** Connects, works, and leaves, not always in good order. `reset` has the target cut it off. */
  async visit(reset: (hostnqn: string) => Promise<void>): Promise<void> {
    const connection = await this.connect().catch((error: unknown) => {
      console.error(`a connect failed: ${String(error)}`);
      this.tally.failedConnects++;
      return sleep(PAUSE_MS, undefined);
    });
    if (!connection) return;
    await this.work(connection);
    const mishap = this.#random.below(6);
    if (mishap === 0) await Promise.all([this.work(connection), reset(this.#options.hostnqn!)]);
    if (mishap === 1) await this.#knock();
    await this.work(connection);
    const unfinished = mishap === 2 ? connection.namespaces[0]!.read(0, 2048) : undefined;
    await Promise.all([unfinished?.catch(() => undefined), connection.close()]);
    this.tally.visits++;
  }

  async #io({ namespaces: [disk] }: Connection, slice: number): Promise<void> {
    const random = this.#random;
    for (let left = 4; left > 0; left--) {
      const blocks = SIZES_IN_BLOCKS[random.below(SIZES_IN_BLOCKS.length)]!;
      const start = slice * SLICE_BLOCKS + random.below(SLICE_BLOCKS - blocks);
      const expected = this.#copy.subarray(start * BLOCK_BYTES, (start + blocks) * BLOCK_BYTES);
      const lba = this.#firstLba + start;
      const choice = random.below(16);
      if (choice === 0) {
        await disk!.flush();
      } else if (choice === 1) {
        expected.fill(0);
        await disk!.trim(lba, blocks);
      } else if (choice < 9) {
        // A pattern of a prime length tells each block from its neighbours.
        await disk!.write(lba, expected.fill(random.fill(new Uint8Array(251))));
      } else if (!expected.equals(await disk!.read(lba, blocks))) {
        throw new Error(`${this.#url} returned the wrong data at LBA ${lba}`);
      }
      this.tally.ios++;
    }
  }

  /** Opens a stream, and leaves in the middle of its first message. */
  async #knock(): Promise<void> {
    const { protocol, hostname, port } = new URL(this.#url);
    if (protocol === "roce:" || protocol === "ib:") return;
    const socket = createConnection(Number(port), hostname).end(Uint8Array.of(0x16, 3));
    await once(socket.resume(), "close");
  }
}
