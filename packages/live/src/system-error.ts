import { getSystemErrorMap } from "node:util";
import { NvmeofError } from "@nvmeof/wire";

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/**
 * Whether the kernel ended a connection with no word from the peer, as when its retransmissions run
 * out. A peer's reset shows as ECONNRESET, or as EPIPE to a later write.
 */
export function isSilentLoss({ code, syscall }: NodeJS.ErrnoException): boolean {
  return syscall !== undefined && code !== "ECONNRESET" && code !== "EPIPE";
}

/** The cause alone, such as "connection refused", without the call and its arguments. */
export function plainCause(error: unknown): string {
  const cause = (
    error instanceof AggregateError ? error.errors[0] : error
  ) as NodeJS.ErrnoException;
  if (cause.syscall === "getaddrinfo") return "the name does not resolve";
  return getSystemErrorMap().get(cause.errno ?? 0)?.[1] ?? cause.message;
}

/** What to throw when a server's socket could not be bound. */
export function cannotListen(where: string, error: unknown): NvmeofError {
  const isBusy = errorCode(error) === "EADDRINUSE";
  const hint = isBusy ? "; stop what uses it, or take port 0 for a free one" : "";
  const message = `cannot listen on ${where}: ${plainCause(error)}${hint}`;
  return new NvmeofError(isBusy ? "address-in-use" : "cannot-listen", message);
}
