import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { expect, it } from "vitest";
import { start } from "../support/command-line.js";
import { newPage } from "./support/browser.js";
import { NVMEOF, outputOf } from "./support/tools.js";

async function explore(...flags) {
  const server = start(["explore", "--json", ...flags]);
  const { url } = JSON.parse((await once(createInterface(server.child.stdout), "line"))[0]);
  const page = await newPage({ viewport: { width: 1440, height: 900 } });
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) complaints.push(request.url());
  });
  page.setDefaultTimeout(120_000);
  const settled = (state = "done") => page.waitForSelector(`body[data-state=${state}]`);
  await page.goto(url);
  await settled();
  return {
    ...{ server, page, complaints, settled },
    async saved(button) {
      const [download] = await Promise.all([page.waitForEvent("download"), button.press("Enter")]);
      return readFileSync(await download.path(), "utf8");
    },
    /** A cell of the main table, as a person reads it. */
    cell: (transport, heading) =>
      page
        .locator("#figures table")
        .first()
        .evaluate(
          ({ rows }, [transport, heading]) => {
            const texts = [...rows].map(({ cells }) => [...cells].map((cell) => cell.textContent));
            return texts.find((row) => row.includes(transport))[texts[0].indexOf(heading)];
          },
          [transport, heading],
        ),
  };
}

function secondsIn(text) {
  const [digits, unit] = text.split(/\s/);
  return Number(digits) * { us: 1e-6, ms: 1e-3, s: 1 }[unit];
}

it("by keyboard: a preset, a distance, a failure, and the command that repeats them", async () => {
  const { server, page, complaints, settled, saved, cell } = await explore("--transports=tcp,fc");
  const press = async (role, name, ...keys) => {
    const control = page.getByRole(role, { name, exact: typeof name === "string" });
    for (const key of keys) await control.press(key);
    await settled();
  };

  await page.getByLabel("Start from").selectOption("campus");
  await settled();
  expect(await page.getByRole("textbox", { name: "Distance" }).inputValue()).toBe("2 km");
  const near = secondsIn(await cell("tcp", "mean"));

  await press("button", "Pin this result", "Enter");
  await press("slider", "Distance", "ArrowRight", "ArrowRight", "ArrowRight");
  expect(await page.locator(".pinned span").first().textContent()).toBe(
    "Distance: 2 km, now 20 km.",
  );
  // Light takes 176 us for 18 km more, there and back.
  const added = secondsIn(await cell("tcp", "mean")) - near;
  expect(added).toBeGreaterThan(150e-6);
  expect(added).toBeLessThan(200e-6);

  await press("combobox", "Fabrics", "ArrowDown");
  await press("button", /fabric-b/, "Enter");
  // TCP waits for a Keep Alive to time out, where Fibre Channel's fabric tells its hosts.
  expect(secondsIn(await cell("tcp", "stall"))).toBeGreaterThan(5);
  expect(secondsIn(await cell("fc", "stall"))).toBeLessThan(1);
  expect(await page.locator("#answer").textContent()).toMatch(/fabric-b fails.* stalls/);
  expect(await page.locator(":focus").getAttribute("data-part")).toBe("fabric-b");

  const shown = await page.locator("#figures").textContent();
  await page.reload();
  await settled();
  expect(await page.locator("#figures").textContent()).toBe(shown);

  const command = await page.locator("#command").textContent();
  const script = `nvmeof() { "$0" '${NVMEOF}' "$@"; }; ${command} --json`;
  const repeated = JSON.parse(outputOf("sh", ["-c", script, process.execPath]));
  const link = (name) => page.getByRole("link", { name });
  expect(repeated).toEqual(JSON.parse(await saved(link("Save the figures"))));
  expect(secondsIn(await cell("tcp", "stall"))).toBeCloseTo(
    repeated.results[0].stages[1].stallSeconds,
    1,
  );
  expect(await saved(link("Save the scenario"))).toMatch(/metres: 20000[^]*fail: fabric-b/);
  expect(await saved(link("Save the report"))).toMatch(/^<!doctype html>[^]*fabric-b fails/);
  expect(await saved(page.getByRole("button", { name: /^Save latency/ }).first())).toMatch(
    /^<svg [^>]*xmlns="http:\/\/www.w3.org\/2000\/svg"[^]*tcp/,
  );

  expect(complaints).toEqual([]);
  server.child.kill("SIGINT");
  expect(await server.ended).toMatchObject({ status: 0, stderr: "" });
});

it("a dropped file, a mistake beside its control, and the way back", async () => {
  const { page, complaints, settled, cell } = await explore("--transports=tcp", "--ios=300");
  const name = "<img src=x onerror=alert(1)>";
  const dataTransfer = await page.evaluateHandle((job) => {
    const transfer = new globalThis.DataTransfer();
    transfer.items.add(new File([`[${job}]\nrw=write\nbs=16k\n`], "own.fio"));
    return transfer;
  }, name);
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await page.getByText("Jobs: own.fio").waitFor();
  await settled();
  expect(await cell("tcp", "job")).toBe(name);
  expect(await page.locator("img").count()).toBe(0);

  const size = page.getByRole("textbox", { name: "Block size" });
  await size.fill("big");
  await size.press("Enter");
  await settled("stopped");
  expect(await page.locator("#control-size .mistake").textContent()).toMatch(/like 8 KiB/);

  await page.goBack();
  await settled();
  expect(await size.inputValue()).toBe("16 KiB");
  await page.setViewportSize({ width: 360, height: 800 });
  expect(await page.locator("html").evaluate((html) => html.scrollWidth)).toBe(360);
  expect(complaints).toEqual([]);
});
