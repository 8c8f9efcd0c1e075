/**
 * The target's side of a run, in linux-peer's network namespace. It serves the target, relays its
 * control socket to the guest, and writes down what the target sees during each test.
 *
 * usage: witness.js SCHEME FOLDER
 */

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { startTarget } from "@nvmeof/api";
import { ADDRESS, PORTS, SIGHTINGS_FILE } from "./layout.js";

const [scheme, folder] = process.argv.slice(2) as [string, string];
const control = join(mkdtempSync(join(tmpdir(), "nvmeof-blktests-")), "control");
const target = await startTarget({ listen: [`${scheme}://${ADDRESS}:${PORTS.target}`], control });

let test = "";
let sightings: Record<string, number> = {};
const count = (thing: string): void => void (sightings[thing] = (sightings[thing] ?? 0) + 1);

target.on("command", ({ opcode, status }) =>
  count(status === "success" ? opcode : `${opcode}:${status}`),
);

let subsystems = target.subsystems.length;
function countSubsystems(): void {
  const now = target.subsystems.length;
  if (now > subsystems) count("subsystem");
  subsystems = now;
}

createServer({ noDelay: true }, (guest) => {
  const socket = connect(control).on("data", countSubsystems);
  pipeline(guest, socket, guest, () => undefined);
}).listen(PORTS.control, ADDRESS);

// The guest sends a test's name as it begins, and an empty line when it has ended.
createServer((guest) => {
  createInterface(guest).once("line", (next) => {
    if (test !== "") {
      mkdirSync(join(folder, "results", test), { recursive: true });
      writeFileSync(join(folder, "results", test, SIGHTINGS_FILE), JSON.stringify(sightings));
    }
    // What comes between two tests is the connection to the next one's disk.
    const earlier = Object.entries(test === "" ? sightings : {});
    sightings = Object.fromEntries(earlier.map(([thing, times]) => [`earlier ${thing}`, times]));
    test = next;
    guest.end("\n");
  });
}).listen(PORTS.witness, ADDRESS);

process.on("exit", () => rmSync(join(control, ".."), { recursive: true }));
process.on("SIGTERM", () => process.exit());
