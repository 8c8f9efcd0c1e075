import { serveThread } from "@nvmeof/live";
import type { Log } from "@nvmeof/wire";
import type { HostLink } from "../host/open-session.js";
import { Lane } from "../run/lane.js";

serveThread((link: HostLink, log: Log) => new Lane(link, log));
