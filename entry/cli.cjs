/* global exports, require */

// `require` reads the several hundred modules one by one, where `import` opens them all at once. It
// takes a quarter less time, and stays within a low limit of open files.
// eslint-disable-next-line @typescript-eslint/no-require-imports
exports.main = require("@nvmeof/cli").main;
