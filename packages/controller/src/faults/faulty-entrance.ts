import {
  abortLink,
  ConnectData,
  FabricsType,
  type PortDescription,
  type QueueLink,
  Status,
  type TargetQueue,
  type TargetRequest,
} from "@nvmeof/nvme";
import type { Timer } from "@nvmeof/wire";
import type { NvmeTarget } from "../target.js";
import type { Path } from "./fault.js";
import { withChanges } from "./tampering.js";

/** Stands before a link that came while a fault was armed, to refuse it or to keep it waiting. */
export class FaultyEntrance implements TargetQueue {
  readonly #target: NvmeTarget;
  readonly #port: PortDescription;
  readonly #link: QueueLink;
  readonly #queue: TargetQueue;
  #isShut = false;
  #wait: Timer | undefined;

  constructor(target: NvmeTarget, port: PortDescription, link: QueueLink, queue: TargetQueue) {
    this.#target = target;
    this.#port = port;
    this.#link = link;
    this.#queue = queue;
    if (target.faults.refuses({ port })) this.#refuse();
  }

  get qid(): number | undefined {
    return this.#queue.qid;
  }

  get reportsHead(): boolean {
    return this.#queue.reportsHead;
  }

  submit(request: TargetRequest): void {
    if (this.#isShut) return;
    const { isFabrics, fctype } = request.command;
    const isConnect = this.qid === undefined && isFabrics && fctype === FabricsType.connect;
    this.#queue.submit(isConnect ? this.#watchConnect(request) : request);
  }

  /** Even a refused link is answered, or its host might not understand the disconnect. */
  whenNotSilenced(answer: () => void): void {
    this.#afterSilence({ port: this.#port }, answer);
  }

  resume(): void {
    this.#queue.resume();
  }

  close(): void {
    this.#isShut = true;
    this.#wait?.cancel();
    this.#queue.close();
  }

  /** Only a Connect's data says who the host is. */
  #watchConnect(request: TargetRequest): TargetRequest {
    return withChanges(request, {
      receiveData: (done) =>
        request.receiveData((status, borrowed) => {
          const data = Buffer.from(borrowed);
          if (status !== Status.success) {
            done(status, data);
            return;
          }
          const { hostnqn, subnqn } = ConnectData.decode(data);
          const path = { port: this.#port, hostnqn, subnqn };
          if (this.#target.faults.refuses(path)) this.#refuse();
          else this.#afterSilence(path, () => done(status, data));
        }),
    });
  }

  #afterSilence(path: Path, next: () => void): void {
    const silence = this.#target.faults.silenceOn(path);
    if (silence) this.#wait = silence.whenReleased(() => this.#afterSilence(path, next));
    else next();
  }

  /** Later, because the transport may still be setting the link up. */
  #refuse(): void {
    this.#isShut = true;
    this.#target.settings.clock.defer(() => {
      abortLink(this.#link);
      this.close();
    });
  }
}
