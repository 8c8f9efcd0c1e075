// A thread starts here. `require` loads the simulator's modules one by one, where `import` would open
// hundreds of files at once, but the thread must not be ended meanwhile.

/* eslint-disable @typescript-eslint/no-require-imports */

export = import("@nvmeof/live/thread-shield").then(({ shielded }) =>
  shielded(() => (require("./simulation.js") as { default: unknown }).default),
);
