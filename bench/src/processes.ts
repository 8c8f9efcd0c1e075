import { type ChildProcess, execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const TARGET_CORE = 0;
export const HOST_CORE = 1;

export function isInstalled(program: string): boolean {
  return spawnSync(program, ["--version"]).error === undefined;
}

export const canPin = availableParallelism() > 1 && isInstalled("taskset");

function pinned(cores: number[], command: string[]): [string, string[]] {
  const [program, ...args] = canPin ? ["taskset", "-c", cores.join(), ...command] : command;
  return [program!, args];
}

export async function output(cores: number[], command: string[], cwd?: string): Promise<string> {
  return (await promisify(execFile)(...pinned(cores, command), { timeout: 120_000, cwd })).stdout;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function awaitListener(port: number, child: ChildProcess): Promise<void> {
  for (let tries = 0; tries < 300 && child.exitCode === null; tries++) {
    const socket = connect(port, "127.0.0.1");
    try {
      await once(socket, "connect");
      return;
    } catch {
      await sleep(100);
    } finally {
      socket.destroy();
    }
  }
  throw new Error(`${child.spawnargs.join(" ")} did not start listening`);
}

/** A server on the target's core. It is frozen between uses, as one that polls never rests. */
export class Server {
  static readonly #running = new Set<ChildProcess>();
  readonly port: number;
  readonly #child: ChildProcess;

  static async start(commandFor: (port: number) => string[]): Promise<Server> {
    const port = await freePort();
    const child = spawn(...pinned([TARGET_CORE], commandFor(port)), { stdio: "ignore" });
    const server = new Server(port, child);
    await server.use(() => awaitListener(port, child));
    return server;
  }

  static stopAll(this: void): void {
    for (const child of Server.#running) child.kill("SIGKILL");
    Server.#running.clear();
  }

  private constructor(port: number, child: ChildProcess) {
    this.port = port;
    this.#child = child;
    Server.#running.add(child);
  }

  async use<T>(client: (port: number) => Promise<T>): Promise<T> {
    this.#child.kill("SIGCONT");
    try {
      return await client(this.port);
    } finally {
      this.#child.kill("SIGSTOP");
    }
  }
}
