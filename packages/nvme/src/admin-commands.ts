import { byOpcode, type CommandFacts, opcodesOf } from "./command-facts.js";

/** The admin commands, which a host sends on queue 0 to manage the controller. */
const ADMIN_COMMANDS = {
  deleteSubmissionQueue: { opcode: 0x00, isHarmless: false },
  createSubmissionQueue: { opcode: 0x01, isHarmless: false },
  getLogPage: { opcode: 0x02, isHarmless: true },
  deleteCompletionQueue: { opcode: 0x04, isHarmless: false },
  createCompletionQueue: { opcode: 0x05, isHarmless: false },
  identify: { opcode: 0x06, isHarmless: true },
  abort: { opcode: 0x08, isHarmless: true },
  setFeatures: { opcode: 0x09, isHarmless: false },
  getFeatures: { opcode: 0x0a, isHarmless: true },
  asyncEventRequest: { opcode: 0x0c, isHarmless: true },
  namespaceManagement: { opcode: 0x0d, isHarmless: false },
  deviceSelfTest: { opcode: 0x14, isHarmless: true },
  namespaceAttachment: { opcode: 0x15, isHarmless: false },
  keepAlive: { opcode: 0x18, isHarmless: true },
  formatNvm: { opcode: 0x80, isHarmless: false },
  sanitize: { opcode: 0x84, isHarmless: false },
} as const satisfies Record<string, CommandFacts>;

export const AdminOpcode = opcodesOf(ADMIN_COMMANDS);

const BY_OPCODE = byOpcode(Object.values(ADMIN_COMMANDS));

/** An opcode that is not described here may do anything, so it is not harmless. */
export function isHarmlessAdminOpcode(opcode: number): boolean {
  return BY_OPCODE[opcode]?.isHarmless ?? false;
}
