/** Text may quote a peer, who must not be able to steer the terminal. */
export function printable(text: string): string {
  return text.replace(/(?!\n)\p{Cc}/gu, "?");
}
