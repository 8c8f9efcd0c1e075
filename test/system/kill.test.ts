import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Random } from "@nvmeof/wire";
import { expect, it, onTestFinished } from "vitest";
import { connect } from "nvmeof";
import { bundle } from "../support/bundle.js";
import { scratchFolder } from "../support/command-line.js";
import { noise } from "../support/lab.js";

const ROUNDS = 100;
/** Images that take their rounds side by side, because starting Node is most of a round. */
const IMAGES = 2;
const WRITERS = 8;
const BLOCKS_EACH = 32;
const FUA = 1 << 30;
const SEED = Number(process.env.TEST_SEED ?? 4420);

const LIBRARY = new URL("../../entry/index.js", import.meta.url);

/** A target's program as one file, which starts in under half the time of its many modules. */
async function bundleTarget() {
  const folder = scratchFolder();
  const input = join(folder, "main.js");
  writeFileSync(
    input,
    `import { startTarget } from ${JSON.stringify(fileURLToPath(LIBRARY))};
    const namespaces = [{ file: process.argv[2], size: ${WRITERS * BLOCKS_EACH * 512} }];
    console.log((await startTarget({ listen: ["tcp://127.0.0.1:0"], namespaces })).url);`,
  );
  return bundle(input, folder);
}

async function startOn(program, file) {
  const options = { env: {}, stdio: ["ignore", "pipe", "inherit"] };
  const child = spawn(process.execPath, ["--single-threaded", program, file], options);
  onTestFinished(() => void child.kill("SIGKILL"));
  const died = once(child, "exit");
  const [url] = await Promise.race([once(child.stdout, "data"), died]);
  const host = await connect(String(url).trim(), { nrIoQueues: 1, ctrlLossTmo: 0 });
  return { child, died, host };
}

/** For each block, the contents that it may have: the last acknowledged, and any sent since. */
class Ledger {
  blocks = Array.from({ length: WRITERS * BLOCKS_EACH }, () => [Buffer.alloc(512)]);
  acknowledged = 0;
  cutOff = 0;

  check(image) {
    this.blocks = this.blocks.map((allowed, lba) => {
      const found = image.subarray(lba * 512, (lba + 1) * 512);
      if (!allowed.some((each) => each.equals(found))) expect.fail(`block ${lba} was lost`);
      return [found];
    });
  }

  async write(host, random, writer) {
    const count = 1 + random.below(8);
    const lba = writer * BLOCKS_EACH + random.below(BLOCKS_EACH - count + 1);
    const data = noise(count * 512, random.uint32());
    const touched = this.blocks.slice(lba, lba + count);
    touched.forEach((allowed, i) => allowed.push(data.subarray(i * 512, (i + 1) * 512)));
    const durability = random.below(3);
    const cdw12 = (count - 1) | (durability === 0 ? FUA : 0);
    await host.io({ opcode: 0x01, nsid: 1, cdw10: lba, cdw12, data });
    // The manual promises this of every write, so FUA and Flush only vary what is under way.
    for (const allowed of touched) allowed.shift();
    this.acknowledged++;
    if (durability === 1) await host.namespaces[0].flush();
  }
}

async function killRepeatedly(program, image) {
  const file = join(scratchFolder(), "disk.img");
  const ledger = new Ledger();
  const identities = new Set();
  for (let round = image; ; round += IMAGES) {
    const { child, died, host } = await startOn(program, file);
    const [namespace] = host.namespaces;
    identities.add(namespace.identify.nguid);
    ledger.check(await namespace.read(0, ledger.blocks.length));
    if (round >= ROUNDS) return host.close().then(() => ({ ...ledger, identities }));

    const killAt = ledger.acknowledged + 1 + new Random(SEED, round).below(40);
    const writeUntilKilled = async (_, writer) => {
      const random = new Random(SEED + round, writer);
      try {
        while (!child.killed) {
          await ledger.write(host, random, writer);
          if (ledger.acknowledged >= killAt) child.kill("SIGKILL");
        }
      } catch (error) {
        if (!child.killed) throw error;
        ledger.cutOff++;
      }
    };
    await Promise.all(Array.from({ length: WRITERS }, writeUntilKilled));
    expect(await died).toEqual([null, "SIGKILL"]);
    await host.close();
  }
}

it(`loses no acknowledged write in ${ROUNDS} rounds of kill -9`, { timeout: 600_000 }, async () => {
  const program = await bundleTarget();
  const images = await Promise.all(
    Array.from({ length: IMAGES }, (_, i) => killRepeatedly(program, i)),
  );
  for (const { identities, cutOff } of images) {
    expect(identities.size).toBe(1);
    expect(cutOff).toBeGreaterThan(0);
  }
});
