import fc from "fast-check";

// Property tests draw the same cases on every run; TEST_SEED explores others.
fc.configureGlobal({ seed: Number(process.env.TEST_SEED ?? 4420) });
