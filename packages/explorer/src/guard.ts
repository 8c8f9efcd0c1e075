/** Keeps out other users of the machine, and pages of other sites in the user's browser. */

import { timingSafeEqual } from "node:crypto";

/**
 * A site can point its own name at 127.0.0.1, and its pages may then read our answers. Their requests
 * still carry that name. The port is free, so that a tunnel may change it.
 */
export const isLoopbackHost = (host = ""): boolean =>
  /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host);

export function isToken(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

/** The page fetches nothing from elsewhere, and the token in its URL goes nowhere. */
export const headersFor = (nonce: string): Record<string, string> => ({
  "Content-Security-Policy": [
    ...["default-src 'none'", `script-src 'self' 'nonce-${nonce}'`, "style-src 'unsafe-inline'"],
    ...["connect-src 'self'", "img-src data:", "base-uri 'self'", "form-action 'none'"],
    "frame-ancestors 'none'",
  ].join("; "),
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
  "Cache-Control": "no-store",
});
