/** What the server sends the page, a line of JSON each. */

/** The ids of the page's parts. The server makes all their HTML. */
export type PartId =
  | "form"
  | "status"
  | "answer"
  | "network"
  | "notes"
  | "pinned"
  | "charts"
  | "figures"
  | "takeaways";

export interface Update {
  readonly parts: Partial<Record<PartId, string>>;
  /** Only in the last one. */
  readonly outcome?: "done" | "stopped";
}
