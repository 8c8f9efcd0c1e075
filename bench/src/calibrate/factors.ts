import {
  type FittedFigures,
  type Simulation,
  STARTING_VALUES,
  type Study,
  type Vector,
} from "@nvmeof/simulator";

/** Figures that the measurements cannot tell apart, and that are therefore scaled together. */
interface Factor {
  readonly figures: readonly string[];
  /** The only transport whose runs it can move. */
  readonly transport?: string;
  /** Whether a run has the work that it is the cost of, if not all have. */
  readonly only?: (simulation: Simulation) => boolean;
  /** How far the starting values may well be off, as a natural logarithm. */
  readonly doubt?: number;
}

const USUAL_DOUBT = 0.5;
const of = (group: string, ...names: string[]): string[] => names.map((name) => `${group}.${name}`);
const BLOCK_LAYER = ["submitNs", "reapNs", "driveSubmitNs", "driveCompleteNs"];
const TCP_HOST = ["tcpHostSubmitNs", "tcpHostCompleteNs"];
const OFFLOAD_HOST = ["offloadHostSubmitNs", "offloadHostCompleteNs"];

const hasDigest = ({ scenario }: Simulation): boolean => scenario.tcp.dataDigest;
const isVirtual = ({ scenario }: Simulation): boolean => scenario.host.virtual;
const writes = ({ phases }: Simulation): boolean => phases[0]!.clones[0]!.job.rw.includes("write");

export const FACTORS: readonly Factor[] = [
  { figures: of("common", "clockSensitivity"), doubt: 0.3 },
  { figures: of("common", "burstNs", "ackNs"), transport: "tcp" },
  { figures: of("common", "receivedFrameNs"), transport: "tcp", doubt: 0.3 },
  { figures: of("common", "copyNsPerByte"), transport: "tcp", doubt: 0.3 },
  { figures: of("common", "digestNsPerByte"), transport: "tcp", only: hasDigest },
  { figures: of("common", "guestInterruptNs", "guestIdleExitNs"), only: isVirtual },
  { figures: of("adapter", "latencyNs") },
  { figures: of("kernel", ...BLOCK_LAYER), doubt: 0.3 },
  { figures: of("kernel", "contention") },
  { figures: of("kernel", "wakeUpNs") },
  { figures: of("kernel", "idleExitNs") },
  { figures: of("kernel", "interruptNs", "driveInterruptNs") },
  { figures: of("kernel", ...TCP_HOST), transport: "tcp" },
  { figures: of("kernel", "tcpHostAfterNs"), transport: "tcp" },
  { figures: of("kernel", "tcpHostWriteNs"), transport: "tcp", only: writes },
  { figures: of("kernel", "tcpTargetCommandNs"), transport: "tcp" },
  { figures: of("kernel", "sendNsPerByte"), transport: "tcp" },
  { figures: of("kernel", "socketCallNs"), transport: "tcp" },
  { figures: of("kernel", "sentMessageNs"), transport: "tcp" },
  { figures: of("kernel", ...OFFLOAD_HOST), transport: "roce" },
  { figures: of("kernel", "registerNs"), transport: "roce" },
  { figures: of("kernel", "offloadTargetCommandNs"), transport: "roce" },
  { figures: of("kernel-polled", ...BLOCK_LAYER), doubt: 0.3 },
  { figures: of("kernel-polled", "tcpHostShare"), transport: "tcp", doubt: 0.3 },
  { figures: of("spdk", "submitNs", "reapNs"), doubt: 0.3 },
  { figures: of("spdk", "driveSubmitNs", "driveCompleteNs"), doubt: 0.3 },
  { figures: of("spdk", ...TCP_HOST), transport: "tcp" },
  { figures: of("spdk", "tcpTargetCommandNs", "sentMessageNs"), transport: "tcp" },
  { figures: of("spdk", "socketCallNs"), transport: "tcp" },
  { figures: of("spdk", ...OFFLOAD_HOST), transport: "roce" },
  { figures: of("spdk", "offloadTargetCommandNs", "postNs", "completionNs"), transport: "roce" },
];

export const doubtOf = ({ doubt = USUAL_DOUBT }: Factor): number => doubt;

/**
 * Spares the runs that a factor cannot move. A rough study does not say what its target was, and so
 * shows nothing of the stack that stands in for it.
 */
export function bearsOn(
  { figures, transport, only }: Factor,
  run: Simulation,
  { isRough }: Study,
): boolean {
  const { scenario } = run;
  const [group = ""] = figures[0]!.split(".");
  const machines =
    run.transport === "pcie" || isRough ? [scenario.host] : [scenario.host, scenario.target];
  if (transport !== undefined && transport !== run.transport) return false;
  if (only && !only(run)) return false;
  if (group === "adapter") return run.transport !== "pcie";
  return group === "common" || machines.some(({ stack }) => stack.startsWith(group));
}

/** `point` has the logarithm of each factor. */
export function figuresAt(point: Vector): FittedFigures {
  const starting: Readonly<Record<string, Readonly<Record<string, number>>>> = STARTING_VALUES;
  const entries = FACTORS.flatMap(({ figures }, index) =>
    figures.map((figure): [string, number] => {
      const [group = "", name = ""] = figure.split(".");
      return [figure, Number((starting[group]![name]! * Math.exp(point[index]!)).toPrecision(3))];
    }),
  );
  return Object.fromEntries(entries);
}
