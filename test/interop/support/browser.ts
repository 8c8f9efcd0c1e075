import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { outputOf } from "./tools.js";

const QUIET = ["quic", "background-networking", "component-update", "sync", "gpu"];

/** A page in the Chromium on PATH, until the test ends. */
export async function newPage(options = {}) {
  const browser = await chromium.launch({
    executablePath: outputOf("sh", ["-c", "command -v chromium"]).trim(),
    args: ["--no-first-run", ...QUIET.map((feature) => `--disable-${feature}`)],
  });
  onTestFinished(() => browser.close());
  return browser.newPage(options);
}
