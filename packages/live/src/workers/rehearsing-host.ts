import { jobInputOf } from "@nvmeof/host-runtime";
import { runJobInput } from "../host/run-jobs.js";
import { awaited } from "../promises.js";
import type { RehearsingHost } from "../target/rehearsal.js";
import { serveThread } from "../thread.js";

serveThread((): RehearsingHost => ({
  *run(target, job) {
    yield* awaited(runJobInput(jobInputOf({ jobs: [job] }), { target }));
  },
}));
