import type { ControllerLimits } from "./settings.js";

/** An emulator has no sensor, so it reports a steady 25 °C. */
export const TEMPERATURE_KELVIN = 298;
export const WARNING_KELVIN = 343;
export const CRITICAL_KELVIN = 358;

/** What Set Features can change. A new one holds the defaults. */
export class FeatureValues {
  /** As in the feature's dword: three weights, and the burst. */
  arbitration = 0;
  powerManagement = 0;
  overTemperature = WARNING_KELVIN;
  underTemperature = 0;
  readonly errorRecoveryByNsid = new Map<number, number>();
  readonly reservationMaskByNsid = new Map<number, number>();
  writeCacheEnabled = true;
  submissionQueues: number;
  completionQueues: number;
  /** The first Set Features fixes the number of queues until the next reset. */
  queuesAllocated = false;
  interruptCoalescing = 0;
  readonly uncoalescedVectors = new Set<number>();
  writeAtomicity = 0;
  enabledEvents = 0;
  /** Advanced Command Retry Enable, of the Host Behavior Support feature. */
  obeysRetryDelays = false;

  constructor({ maxIoQueues }: ControllerLimits) {
    this.submissionQueues = maxIoQueues;
    this.completionQueues = maxIoQueues;
  }

  get temperatureWarning(): boolean {
    return (
      TEMPERATURE_KELVIN >= this.overTemperature || TEMPERATURE_KELVIN <= this.underTemperature
    );
  }
}
