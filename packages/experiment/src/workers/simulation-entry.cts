// A thread starts here, as `require` loads the simulator's modules in less time than `import` does.

// eslint-disable-next-line @typescript-eslint/no-require-imports
import simulation = require("./simulation.js");

export = simulation.default;
