import type { Socket } from "node:net";

const NEWLINE = 0x0a;

export class LineTooLong extends Error {}

export function lineOf(message: unknown): string {
  return `${JSON.stringify(message)}\n`;
}

/** A socket's lines, the last with or without its newline. It is read no faster than they are taken. */
export async function* linesFrom(socket: Socket, maxBytes: number): AsyncGenerator<string> {
  let parts: Buffer[] = [];
  let length = 0;
  for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    for (let at = 0; at < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, at);
      const end = newline < 0 ? chunk.length : newline;
      parts.push(chunk.subarray(at, end));
      length += end - at;
      at = end + 1;
      if (length > maxBytes) throw new LineTooLong(`a line is at most ${maxBytes} bytes`);
      if (newline < 0) break;
      yield Buffer.concat(parts).toString();
      [parts, length] = [[], 0];
    }
  }
  if (length > 0) yield Buffer.concat(parts).toString();
}
