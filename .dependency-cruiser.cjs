/* global module */

// From the ground up. A package imports only from the floors below its own.
const FLOORS = [
  ["wire"],
  ["nvme", "authentication", "rdma", "fibre-channel", "workload"],
  ["controller", "initiator", "transport-pcie", "transport-tcp", "transport-rdma", "transport-fc"],
  ["config"],
  ["target-runtime", "host-runtime"],
  ["check"],
  ["live", "simulator"],
  ["experiment"],
  ["api"],
  ["report"],
  ["explorer"],
  ["cli"],
];
// These run in any world, so their caller hands them every socket, file and timer.
const WORLDLESS = [...FLOORS.slice(0, 3), ["target-runtime", "host-runtime", "check", "simulator"]];

const within = (floors) => `^packages/(${floors.flat().join("|")})/`;
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    // Imports only ever lead down, which also rules out a cycle between packages.
    ...FLOORS.map((floor, index) =>
      forbid(
        `floor-${index + 1}-imports-only-from-below`,
        { path: within([floor]) },
        { path: within(FLOORS.slice(index)), pathNot: "^packages/$1/" },
      ),
    ),
    forbid(
      "no-node-built-in-on-worldless-floors",
      { path: within(WORLDLESS) },
      { dependencyTypes: ["core"] },
    ),
    // It takes from Node only the rules for writing a path or an IP address.
    forbid(
      "no-input-or-output-in-config",
      { path: within([["config"]]) },
      { dependencyTypes: ["core"], pathNot: "^(node:)?(path|net)$" },
    ),
    forbid(
      "no-path-out-of-own-source",
      { path: "^packages/([^/]+)/" },
      { dependencyTypes: ["local"], pathNot: "^packages/$1/src/" },
    ),
    // A file that a package does not export cannot be resolved through the package's name.
    forbid("no-unresolved-import", {}, { couldNotResolve: true }),
    {
      name: "every-package-has-a-floor",
      severity: "error",
      from: {},
      module: { path: "^packages/", pathNot: within(FLOORS), numberOfDependentsLessThan: 100 },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules|/dist/" },
    // Imports of types count too.
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node"] },
  },
};
