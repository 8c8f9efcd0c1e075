import { getSystemErrorMap } from "node:util";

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
