// Not through the index of `live`, whose sockets would add to the start of every thread.
import { CaptureFile } from "@nvmeof/live/capture-file";
import { logSinkFrom, readIolog } from "@nvmeof/live/log-files";
import { type GroupOutcome, type Progress, simulate, type Simulation } from "@nvmeof/simulator";
import { NS_PER_MS, NvmeofError, silentLog } from "@nvmeof/wire";

const MAX_CAPTURE_MIB = 64;

export interface SimulationRequest {
  readonly simulation: Simulation;
  /** A capture file that has its header. */
  readonly pcap?: string;
  /** In shared memory, as a busy thread sends no messages: the I/Os so far, and the budget's share. */
  readonly progress?: Float64Array;
  /** In shared memory too: 1 once nobody wants the answer. */
  readonly calledOff?: Uint8Array;
}

export type SimulationReply =
  | { readonly groups: GroupOutcome[]; readonly notes: string[] }
  | { readonly code: string; readonly message: string };

export default function run(request: SimulationRequest): SimulationReply {
  const { simulation, pcap, progress, calledOff } = request;
  const notes: string[] = [];
  const log = { ...silentLog, warn: (_: object, message: string) => notes.push(message) };
  const file = pcap === undefined ? undefined : new CaptureFile(pcap, log);
  let bytes = 0;
  const capture = file && {
    isFull: false,
    record(frame: Uint8Array, timeNs: number): void {
      file.record(frame, timeNs / NS_PER_MS);
      this.isFull = (bytes += frame.length) >= MAX_CAPTURE_MIB * 2 ** 20;
      if (this.isFull) notes.push(`the capture ends after its first ${MAX_CAPTURE_MIB} MiB`);
    },
  };
  const onProgress = ({ ios, budgetShare }: Progress): void => {
    if (calledOff && Atomics.load(calledOff, 0)) throw new Error("the simulation is called off");
    progress?.set([ios, budgetShare]);
  };
  try {
    return {
      groups: simulate(simulation, { capture, logSink: logSinkFrom(0), readIolog, onProgress }),
      notes,
    };
  } catch (error) {
    if (error instanceof NvmeofError) return { code: error.code, message: error.message };
    throw error;
  } finally {
    file?.close();
  }
}
