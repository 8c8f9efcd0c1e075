import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { isLoopback } from "@nvmeof/config";
import type { RunningTarget } from "@nvmeof/target-runtime";
import { formatAddress, type Log, type SocketAddress } from "@nvmeof/wire";
import { Registry } from "prom-client";
import { cannotListen, plainCause } from "../system-error.js";
import { pageOf } from "./page.js";

const PATH = "/metrics";
const MAX_CONNECTIONS = 16;
/** How long a client has to send its request, and how long it may leave the answer unread. */
const PATIENCE_MS = 10_000;

export interface MetricsServer {
  /** With the port that was bound. */
  readonly address: SocketAddress;
  readonly url: string;
  close(): Promise<void>;
}

/** Serves a target's metrics in Prometheus's text format. */
export async function serveMetrics(
  address: SocketAddress,
  target: RunningTarget,
  log: Log,
): Promise<MetricsServer> {
  // Requests that come together share one page.
  let page: Promise<Buffer> | undefined;
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    if (request.url?.split("?")[0] !== PATH) {
      send(response, 404, `The metrics are at ${PATH}.\n`);
    } else if (request.method !== "GET" && request.method !== "HEAD") {
      send(response.setHeader("Allow", "GET, HEAD"), 405, "The metrics can only be read.\n");
    } else {
      page ??= pageOf(target).finally(() => (page = undefined));
      send(response, 200, await page, Registry.PROMETHEUS_CONTENT_TYPE);
    }
  };
  const limits = { requestTimeout: PATIENCE_MS, connectionsCheckingInterval: 1000 };
  const server = createServer(limits, (request, response) => {
    answer(request, response).catch((error: unknown) =>
      send(response, 503, `${plainCause(error)}\n`),
    );
  });
  server.maxConnections = MAX_CONNECTIONS;
  // Or a client could ask for any number of pages, and read none.
  server.maxRequestsPerSocket = 1;
  server.setTimeout(PATIENCE_MS);
  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    server.close();
    throw cannotListen(`${formatAddress(address)} for the metrics`, error);
  }
  server.on("error", (error) => log.warn({}, `the metrics server failed: ${plainCause(error)}`));
  const { address: host, port } = server.address() as AddressInfo;
  const url = `http://${formatAddress({ host, port })}${PATH}`;
  if (!isLoopback(host)) log.warn({}, `anyone who reaches ${url} can read the hosts' NQNs`);
  return {
    address: { host, port },
    url,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function send(
  response: ServerResponse,
  status: number,
  body: string | Buffer,
  type = "text/plain; charset=utf-8",
): void {
  const headers = { "Content-Type": type, "Content-Length": Buffer.byteLength(body) };
  response.writeHead(status, headers).end(body);
}
