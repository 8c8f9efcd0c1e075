/* global exports, require */
/* eslint-disable @typescript-eslint/no-require-imports */

// `require` reads the several hundred modules one by one, where `import` opens them all at once. It
// takes a quarter less time, and stays within a low limit of open files.
exports.main = (args) => {
  const willSimulate = args[0] === "compare" && !args.includes("--live");
  if (willSimulate) require("@nvmeof/experiment/workers").startWorkersEarly();
  return require("@nvmeof/cli").main(args);
};
