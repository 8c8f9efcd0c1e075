/** The standard's titles for commands and statuses, which nvme-cli prints and scripts look for. */

import { statusCode, statusName } from "@nvmeof/nvme";

type Titles = Readonly<Record<number, string>>;

const ADMIN_TITLES: Titles = {
  0x00: "Delete I/O Submission Queue",
  0x01: "Create I/O Submission Queue",
  0x02: "Get Log Page",
  0x04: "Delete I/O Completion Queue",
  0x05: "Create I/O Completion Queue",
  0x06: "Identify",
  0x08: "Abort",
  0x09: "Set Features",
  0x0a: "Get Features",
  0x0c: "Asynchronous Event Request",
  0x0d: "Namespace Management",
  0x10: "Firmware Commit",
  0x11: "Firmware Image Download",
  0x14: "Device Self-test",
  0x15: "Namespace Attachment",
  0x18: "Keep Alive",
  0x19: "Directive Send",
  0x1a: "Directive Receive",
  0x1c: "Virtualization Management",
  0x1d: "NVMe-MI Send",
  0x1e: "NVMe-MI Receive",
  0x20: "Capacity Management",
  0x21: "Discovery Information Management (DIM)",
  0x24: "Lockdown",
  0x7c: "Doorbell Buffer Config",
  0x7f: "Fabrics Commands",
  0x80: "Format NVM",
  0x81: "Security Send",
  0x82: "Security Receive",
  0x84: "Sanitize",
  0x86: "Get LBA Status",
};

const IO_TITLES: Titles = {
  0x00: "Flush",
  0x01: "Write",
  0x02: "Read",
  0x04: "Write Uncorrectable",
  0x05: "Compare",
  0x08: "Write Zeroes",
  0x09: "Dataset Management",
  0x0c: "Verify",
  0x0d: "Reservation Register",
  0x0e: "Reservation Report",
  0x11: "Reservation Acquire",
  0x15: "Reservation Release",
  0x18: "Cancel",
  0x19: "Copy",
  0x79: "Zone Management Send",
  0x7a: "Zone Management Receive",
  0x7d: "Zone Append",
};

export function commandTitle(isAdmin: boolean, opcode: number): string | undefined {
  return (isAdmin ? ADMIN_TITLES : IO_TITLES)[opcode];
}

/** Those that are more than `statusName` with capitals. */
const STATUS_TITLES: Titles = {
  0x000: "Successful Completion",
  0x001: "Invalid Command Opcode",
  0x002: "Invalid Field in Command",
  0x007: "Command Abort Requested",
  0x008: "Command Aborted due to SQ Deletion",
  0x009: "Command Aborted due to Failed Fused Command",
  0x00a: "Command Aborted due to Missing Fused Command",
  0x00b: "Invalid Namespace or Format",
  0x018: "Host Identifier Inconsistent Format",
  0x01b: "Command Aborted due to Preempt and Abort",
  0x020: "Namespace is Write Protected",
  0x084: "Format In Progress",
  0x105: "Asynchronous Event Request Limit Exceeded",
  0x10d: "Feature Identifier Not Saveable",
  0x11d: "Device Self-test In Progress",
  0x180: "Conflicting Attributes",
  0x182: "Attempted Write to Read Only Range",
  0x1b8: "Zoned Boundary Error",
  0x282: "End-to-end Guard Check Error",
  0x283: "End-to-end Application Tag Check Error",
  0x284: "End-to-end Reference Tag Check Error",
  0x287: "Deallocated or Unwritten Logical Block",
};

export function statusTitle(status: number): string {
  const spelt = (word: string): string => {
    if (/^(lba|sgl|prp|ana|id)$/.test(word)) return word.toUpperCase();
    return word === "of" ? word : word[0]!.toUpperCase() + word.slice(1);
  };
  return STATUS_TITLES[statusCode(status)] ?? statusName(status).split("-").map(spelt).join(" ");
}
