import fc from "fast-check";
// This file runs again for each test file, but what it imports runs once in each worker.
import "./equal-bytes.js";

// Property tests draw the same cases on every run; TEST_SEED explores others.
fc.configureGlobal({ seed: Number(process.env.TEST_SEED ?? 4420) });
