import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { scratchFolder } from "../support/command-line.js";
import { newPage } from "./support/browser.js";
import { NVMEOF, outputOf } from "./support/tools.js";

const NAME = "</title></svg><img src=x onerror=alert(1)>";

it("the page of a comparison draws its charts offline, wide and narrow, with names as text", async () => {
  const file = join(scratchFolder(), "page.html");
  const flags = "--rw=randread --ios=300 --transports=pcie,tcp --sweep=iodepth=1,8,64".split(" ");
  const named = [`--name=${NAME}`, `--candidate=<b>x</b>=iwarp`];
  outputOf(process.execPath, [NVMEOF, "compare", ...named, ...flags, `--html=${file}`]);

  const page = await newPage({ offline: true });
  const events = [];
  page.on("request", (request) => events.push(request.url()));
  page.on("console", (message) => events.push(message.text()));
  await page.goto(pathToFileURL(file).href);

  expect(await page.locator("img, script, b:not([class])").count()).toBe(0);
  expect(await page.locator(".findings h3").allTextContents()).toContain(NAME);
  expect(await page.locator("pre").textContent()).toMatch(
    /^nvmeof compare .*--sweep iodepth=1,8,64/,
  );
  const names = await page
    .locator(".charts > figure")
    .evaluateAll((figures) =>
      figures.map(({ dataset }) => dataset.name.replace(/-depth-\d+$/, "")),
    );
  expect(new Set(names)).toEqual(
    new Set([
      ...["iops-by-depth", "mean-latency-by-depth", "p99-latency-by-depth"],
      ...["p99-latency-against-iops", "where-the-time-goes", "cpu-cost"],
    ]),
  );

  for (const width of [1280, 360]) {
    await page.setViewportSize({ width, height: 800 });
    expect(await page.locator("html").evaluate((html) => html.scrollWidth)).toBe(width);
    // Each chart has marks for all three candidates, and all of it lies within its frame.
    const faults = await page.locator(".charts svg").evaluateAll((charts) =>
      charts
        .filter((chart) => {
          const frame = chart.getBoundingClientRect();
          const isOutside = (part) => {
            const { left, right, top, bottom } = part.getBoundingClientRect();
            return (
              Math.max(
                frame.left - left,
                right - frame.right,
                frame.top - top,
                bottom - frame.bottom,
              ) > 8
            );
          };
          const marks = chart.querySelectorAll("path, rect").length;
          return (
            frame.width < 300 ||
            marks < 6 ||
            [...chart.querySelectorAll("text, rect, path")].some(isOutside)
          );
        })
        .map((chart) => chart.ariaLabel),
    );
    expect(faults).toEqual([]);
  }

  // A chart takes the page's colours in the dark, and what is folded on a screen is printed.
  const paperOf = () =>
    page
      .locator(".charts svg > rect")
      .first()
      .evaluate((rect) => rect.ownerDocument.defaultView.getComputedStyle(rect).fill);
  const isUnfolded = () =>
    page
      .locator("details table")
      .first()
      .evaluate((table) => table.checkVisibility());
  await page.emulateMedia({ colorScheme: "dark" });
  expect([await paperOf(), await isUnfolded()]).toEqual(["rgb(26, 32, 41)", false]);
  await page.emulateMedia({ media: "print" });
  expect([await paperOf(), await isUnfolded()]).toEqual(["rgb(255, 255, 255)", true]);
  expect(events).toEqual([pathToFileURL(file).href]);
});
