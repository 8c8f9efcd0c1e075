/**
 * Libraries that are loaded on first use. Every command and every thread loads this package, most
 * never call these, and together they would add tens of milliseconds to each start. Their callers
 * cannot wait for a promise, so this file is CommonJS, which has a synchronous `require`.
 */

/* eslint-disable @typescript-eslint/no-require-imports */

import type * as Encoding from "@exodus/bytes/encoding-lite.js" with {
  "resolution-mode": "import",
};
import type * as Levenshtein from "fastest-levenshtein";

export = {
  encoding: () => require("@exodus/bytes/encoding-lite.js") as typeof Encoding,
  levenshtein: () => require("fastest-levenshtein") as typeof Levenshtein,
};
