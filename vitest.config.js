import { defineConfig } from "vitest/config";

const project = (name, include, testTimeout, rest = {}) => ({
  test: {
    name,
    include,
    testTimeout,
    hookTimeout: testTimeout,
    setupFiles: ["test/support/seed.ts"],
    // Built packages load once, through Node, as they do for users and worker threads.
    server: { deps: { external: [/packages\/[^/]+\/dist\//] } },
    ...rest,
  },
});

export default defineConfig({
  test: {
    // The default leaves a core free, which on two cores means one file at a time.
    maxWorkers: "100%",
    projects: [
      project(
        "main",
        [
          "packages/*/test/**/*.test.ts",
          "test/{system,conformance,fuzz}/*.test.ts",
          "examples/*.test.ts",
        ],
        60_000,
      ),
      project("interop", ["test/interop/*.test.ts"], 400_000, { fileParallelism: false }),
      project("install", ["test/install/*.test.ts"], 400_000),
    ],
  },
});
