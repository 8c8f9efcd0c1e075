import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { NVMEOF, outputOf } from "./tools.js";

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const LINUX_PEER = pathOf("../../linux-peer/linux-peer");

/** These exist only inside the network namespace that linux-peer makes. */
export const OUR_ADDRESS = { ipv4: "192.0.2.1", ipv6: "2001:db8::1" };
export const GUEST_ADDRESS = { ipv4: "192.0.2.2", ipv6: "2001:db8::2" };

export interface Boot {
  /** A script in `guest/`, and its arguments. */
  readonly guest: readonly [script: string, ...args: string[]];
  /** Arguments of an `nvmeof` that runs beside the guest. It becomes the step "server". */
  readonly server?: readonly string[];
  /** What Node runs as the server, in place of `nvmeof`. */
  readonly serverScript?: string;
  /** A script for Node, and its arguments, that runs before the clients as the step "first-client". */
  readonly firstClient?: readonly [script: string, ...args: string[]];
  /** By step name, arguments of `nvmeof` commands that run in turn after the guest's script. */
  readonly clients: Readonly<Record<string, readonly string[]>>;
}

const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** One boot of Linux, and the named steps that ran in it and beside it. */
export class LinuxPeer {
  readonly folder = mkdtempSync(join(tmpdir(), "nvmeof-linux-"));

  run({ guest: [script, ...args], server, serverScript, firstClient, clients }: Boot): void {
    // A script may source any of the others.
    cpSync(pathOf("../guest"), this.folder, { recursive: true });
    const steps = Object.entries(clients).map(([name, client]) => this.#stepFor(name, client));
    if (firstClient)
      steps.unshift(this.#stepFor("first-client", firstClient.slice(1), firstClient[0]));
    outputOf(LINUX_PEER, [
      ...["run", "--cpus", "2", "--timeout", "280", "--share", this.folder],
      // The shell must outlive the SIGTERM that stops the server, to record its status.
      ...(server
        ? ["--server", `trap : TERM; ${this.#stepFor("server", server, serverScript)}`]
        : []),
      ...["--client", steps.join("\n"), pathOf(`../guest/${script}`), ...args],
    ]);
  }

  /** A guest's step has all its text in `output`; `nvmeof`'s stderr is kept apart. */
  step(name: string): { status: number; output: string; stderr: string } {
    const read = (suffix: string) => {
      const path = join(this.folder, `${name}.${suffix}`);
      return existsSync(path) ? readFileSync(path, "utf8") : "";
    };
    if (read("status") === "") throw new Error(`step ${name} did not finish`);
    return { status: Number(read("status")), output: read("output"), stderr: read("stderr") };
  }

  /** It throws unless the step succeeded. */
  output(name: string): string {
    const { status, output, stderr } = this.step(name);
    if (status !== 0) throw new Error(`step ${name} exited with ${status}:\n${stderr}${output}`);
    return output;
  }

  json(name: string) {
    return JSON.parse(this.output(name));
  }

  remove(): void {
    rmSync(this.folder, { recursive: true });
  }

  #stepFor(name: string, args: readonly string[], script = NVMEOF): string {
    const command = [process.execPath, script, ...args].map(quote).join(" ");
    const path = quote(join(this.folder, name));
    return `${command} >${path}.output 2>${path}.stderr; echo $? >${path}.status`;
  }
}
