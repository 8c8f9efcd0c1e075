import { editingProxy } from "./editing-proxy.js";

const MODEL = "nvmeof emulator";

/**
 * Stands before one of our targets and changes its model number, and the NQN that Identify gives.
 * Returns the URL to use.
 */
export function foreignProxy(target, subnqn = "") {
  return editingProxy(target, ({ data }) => {
    if (data.indexOf(MODEL) !== 24) return;
    data.write("Another Array".padEnd(MODEL.length), 24);
    data.write(subnqn, 768);
  });
}
