import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { checkWhole } from "@nvmeof/config";
import type { Question } from "@nvmeof/experiment/comparer";
import { NvmeofError } from "@nvmeof/wire";
import { Exploration } from "./exploration.js";
import { headersFor, isLoopbackHost, isToken } from "./guard.js";
import { routesOf, send } from "./routes.js";
import { shellOf } from "./view/shell.js";

const LOOPBACK = "127.0.0.1";

export interface Explorer {
  /** The page, with the token that lets a browser in. */
  readonly url: string;
  close(): Promise<void>;
}

/** A request that gets no further, with its HTTP status. */
class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

function fail(response: ServerResponse, error: unknown): void {
  const isMistake = error instanceof NvmeofError;
  response.statusCode = error instanceof Refusal ? error.status : isMistake ? 400 : 500;
  if (response.headersSent) response.destroy();
  else send(response, "text/plain", `${(error as Error).message}\n`);
}

/** Serves the page on loopback, starting from the comparison that is `given`. Port 0 is any free one. */
export async function startExplorer(given: Question, port = 0): Promise<Explorer> {
  checkWhole("`port`", port, 0, 65_535);
  const exploration = new Exploration(given);
  const routes = routesOf(exploration);
  const token = randomBytes(18).toString("hex");

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const nonce = randomBytes(12).toString("hex");
    response.setHeaders(new Headers(headersFor(nonce)));
    if (!isLoopbackHost(request.headers.host))
      throw new Refusal(403, `The explorer answers only as ${LOOPBACK} or localhost.`);
    const { pathname, searchParams } = new URL(request.url!, `http://${LOOPBACK}`);
    // The page's own URL has the token in its query. All that it fetches has it in the path.
    const [, first = "", ...rest] = pathname.split("/");
    if (!isToken(first || (searchParams.get("token") ?? ""), token))
      throw new Refusal(403, "Open the URL that nvmeof explore printed, with its token.");
    const shell = (): void => send(response, "text/html", shellOf(token, nonce));
    const route = pathname === "/" ? shell : routes.get(`${request.method!} ${rest.join("/")}`);
    if (!route) throw new Refusal(404, "There is no such page.");
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    await route({ request, response, address: searchParams, signal: gone.signal });
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((error: unknown) => fail(response, error));
  });
  const close = async (): Promise<void> => {
    server.close().closeAllConnections();
    await exploration.close();
  };
  try {
    await once(server.listen(port, LOOPBACK), "listening");
  } catch (error) {
    await close();
    const { code, message } = error as NodeJS.ErrnoException;
    const problem = `cannot serve the page: ${message}; try another \`port\`, or none`;
    throw new NvmeofError(code === "EADDRINUSE" ? "address-in-use" : "cannot-listen", problem);
  }
  const bound = (server.address() as AddressInfo).port;
  return { url: `http://${LOOPBACK}:${bound}/?token=${token}`, close };
}
