import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

// These packages run in any world, so time, chance and I/O are handed to them.
const worldless =
  "packages/{wire,nvme,authentication,rdma,fibre-channel,workload,controller,initiator,transport-*,config,*-runtime,check,simulator}/src/**";
const flag = '/^([^"]*[ (])?--[a-z]/';
const handedIn = "Take it from the caller: see docs/architecture.md.";

export default defineConfig(
  { ignores: ["**/dist/"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly" } },
  },
  {
    files: ["packages/*/src/**/*.ts"],
    extends: [tseslint.configs.strictTypeChecked],
    // One program for all the packages takes a quarter less time than one for each.
    languageOptions: { parserOptions: { project: "tsconfig.eslint.json" } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      // Indexing a typed array inside its bounds is the data path's daily work.
      "@typescript-eslint/no-non-null-assertion": "off",
      // Such an interface gives a name to a type that was inferred from a schema.
      "@typescript-eslint/no-empty-object-type": [
        "error",
        { allowInterfaces: "with-single-extends" },
      ],
      "max-lines": ["error", 500],
    },
  },
  {
    files: ["test/**"],
    rules: {
      "no-restricted-imports": [
        "error",
        {
          patterns: [
            {
              regex: "(^|/)packages/|^@nvmeof/[^/]+/(src|dist|test)/",
              message: "Import the package by its name, or move the test into the package.",
            },
          ],
        },
      ],
    },
  },
  {
    files: ["packages/*/src/**/*.ts"],
    ignores: ["packages/{cli,explorer,report}/**"],
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          // A whole command may be quoted, as in: give the output of "fio --output-format=json".
          selector: `:matches(Literal[value=${flag}], TemplateElement[value.raw=${flag}])`,
          message: "Name the option in backticks, as the library spells it: cli makes that a flag.",
        },
      ],
    },
  },
  {
    files: [worldless],
    rules: {
      "no-restricted-globals": [
        "error",
        ...["Date", "performance", "process", "Promise", "queueMicrotask"]
          .concat("setTimeout", "setInterval", "setImmediate")
          .map((name) => ({ name, message: handedIn })),
      ],
      "no-restricted-properties": [
        "error",
        { object: "Math", property: "random", message: handedIn },
      ],
    },
  },
);
