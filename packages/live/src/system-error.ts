import { getSystemErrorMap } from "node:util";

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** The cause alone, such as "connection refused", without the call and its arguments. */
export function plainCause(error: unknown): string {
  const cause = (
    error instanceof AggregateError ? error.errors[0] : error
  ) as NodeJS.ErrnoException;
  if (cause.syscall === "getaddrinfo") return "the name does not resolve";
  return getSystemErrorMap().get(cause.errno ?? 0)?.[1] ?? cause.message;
}
