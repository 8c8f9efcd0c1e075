/* global exports, process, require */
/* eslint-disable @typescript-eslint/no-require-imports */

/** Node 22.12 warns that to `require` an ES module is an experiment. */
function quietly(load) {
  const { emitWarning } = process;
  process.emitWarning = () => undefined;
  try {
    return load();
  } finally {
    process.emitWarning = emitWarning;
  }
}

// `require` reads the several hundred modules one by one, where `import` opens them all at once. It
// takes a quarter less time, and stays within a low limit of open files.
exports.main = (args) => {
  const willSimulate = args[0] === "compare" && !args.includes("--live");
  if (willSimulate) quietly(() => require("@nvmeof/experiment/workers")).startWorkersEarly();
  return quietly(() => require("@nvmeof/cli")).main(args);
};
