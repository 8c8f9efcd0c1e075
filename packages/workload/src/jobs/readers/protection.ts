import type { Draft } from "../draft.js";
import type { JobProtection } from "../job.js";
import type { Value } from "../value.js";

/** Each option adds to what the others have said. */
export function protectionReader(read: (value: Value) => JobProtection) {
  return (value: Value, { protection }: Draft): Partial<Draft> => ({
    protection: { ...protection, ...read(value) },
  });
}

/** fio's own engines part the names with commas, and SPDK's with bars. */
export function readProtectionChecks(value: Value): JobProtection {
  const names = value.text
    .split(/[,|]/)
    .map((name) => value.choice(["guard", "reftag", "apptag"], name.trim()));
  return {
    checksGuard: names.includes("guard"),
    checksReferenceTag: names.includes("reftag"),
    checksApplicationTag: names.includes("apptag"),
  };
}
