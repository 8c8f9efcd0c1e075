// Not through the index of `live`, whose sockets would add to the start of every thread.
import { CaptureFile } from "@nvmeof/live/capture-file";
import { logSinkFrom } from "@nvmeof/live/log-files";
import { type GroupOutcome, simulate, type Simulation } from "@nvmeof/simulator";
import { NS_PER_MS, NvmeofError, silentLog } from "@nvmeof/wire";

const MAX_CAPTURE_MIB = 64;

export interface SimulationRequest {
  readonly simulation: Simulation;
  /** A capture file that has its header. */
  readonly pcap?: string;
}

export type SimulationReply =
  | { readonly groups: GroupOutcome[]; readonly notes: string[] }
  | { readonly code: string; readonly message: string };

export default function run({ simulation, pcap }: SimulationRequest): SimulationReply {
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
  try {
    return { groups: simulate(simulation, { capture, logSink: logSinkFrom(0) }), notes };
  } catch (error) {
    if (error instanceof NvmeofError) return { code: error.code, message: error.message };
    throw error;
  } finally {
    file?.close();
  }
}
