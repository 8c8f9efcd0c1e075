import type { Controller } from "../controller.js";
import type { WatchedCommand } from "./watched-command.js";

/** Sees commands come and go. It is called in the middle of their work, so it must change nothing. */
export interface CommandWatcher {
  commandArrived(command: WatchedCommand): void;
  /** Called once, just before the completion goes to the transport, or when none ever will. */
  commandEnded(command: WatchedCommand): void;
}

/** Sees the controllers on fabrics come and go, under the same rule. */
export interface HostWatcher {
  /** Its host has connected, and has authenticated if it had to. It may do the latter again. */
  controllerAdmitted(controller: Controller): void;
  /** Called for every controller, whether it was admitted or not. */
  controllerEnded(controller: Controller, reason: string): void;
}
