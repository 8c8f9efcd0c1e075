import { resolve } from "node:path";
import { namespaceFrom, secretFrom } from "@nvmeof/config";
import { UsageError } from "@nvmeof/wire";
import { readSecretText } from "../security/secret-text.js";
import { callControl } from "./control-client.js";
import type { MethodName, ResultOf } from "./control-methods.js";

const MAX_TIMEOUT_SECONDS = 86_400;

export interface ControlRequest<Name extends MethodName> {
  readonly socket: string;
  readonly method: Name;
  /** What follows the verb. */
  readonly text: string | undefined;
  /** In seconds; 0 for none. */
  readonly timeout: number;
}

/** Has the target at a control socket carry out one verb. */
export async function control<Name extends MethodName>(
  request: ControlRequest<Name>,
): Promise<ResultOf<Name>> {
  const { socket: path, method, text, timeout } = request;
  const timeoutMs = timeoutMsOf(timeout);
  const params = text === undefined ? undefined : [asSeenFromHere(method, text)];
  return (await callControl({ path, method, params, timeoutMs })) as ResultOf<Name>;
}

export function timeoutMsOf(seconds: number): number {
  if (seconds >= 0 && seconds <= MAX_TIMEOUT_SECONDS) return seconds * 1000;
  throw new UsageError(`the timeout must be from 0 to ${MAX_TIMEOUT_SECONDS} seconds`);
}

/** The user means a path or a variable of here, and the target may have been started elsewhere. */
function asSeenFromHere(method: MethodName, text: string): unknown {
  if (method === "save") return /[^/]$/.test(text) ? resolve(text) : text;
  if (method === "namespace.add") return namespaceFrom(".", text);
  if (method !== "host.allow") return text;
  return text
    .replace(/(?<==)file:[^,]+/g, (secret) => secretFrom(".", secret))
    .replace(/(?<=([\w-]+)=)env:[^,]+/g, (secret, key: string) => readSecretText(key, secret));
}
