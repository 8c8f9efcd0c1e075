import { jobHostOf } from "../host/start-hosts.js";
import { serveThread } from "../thread.js";

serveThread(jobHostOf);
