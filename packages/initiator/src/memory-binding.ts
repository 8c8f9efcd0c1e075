import {
  AdminOpcode,
  Command,
  Csts,
  highDword,
  type HostQueueSettings,
  lowDword,
  type MemoryTransport,
  QueueFlag,
  QueuePriority,
  Register,
  type RingQueue,
} from "@nvmeof/nvme";
import { finished, type Task } from "@nvmeof/wire";
import { ADMIN_QUEUE, type Binding, type QueueOpener } from "./binding.js";
import type { QueuePair } from "./queue-pair.js";

/** On a bus, registers place the admin queue, and admin commands place the others. */
export class MemoryBinding implements Binding {
  readonly #opener: QueueOpener;
  readonly #transport: MemoryTransport;
  #admin!: QueuePair<RingQueue>;

  constructor(opener: QueueOpener, transport: MemoryTransport) {
    this.#opener = opener;
    this.#transport = transport;
  }

  *openAdminQueue(): Task<QueuePair> {
    if (this.#transport.readRegister(Register.csts) !== 0) {
      yield* this.writeRegister(Register.csts, Csts.subsystemWasReset);
      yield* this.writeRegister(Register.cc, 0);
      yield* this.#opener.awaitStatus((csts) => csts === 0, "reset");
    }
    this.#admin = yield* this.#openRings(ADMIN_QUEUE);
    const size = ADMIN_QUEUE.entries - 1;
    yield* this.writeRegister(Register.aqa, size | (size << 16));
    this.#writeAddress(Register.asq, this.#admin.queue.submissionAddress);
    this.#writeAddress(Register.acq, this.#admin.queue.completionAddress);
    return this.#admin;
  }

  *openIoQueue(settings: HostQueueSettings): Task<QueuePair> {
    const { qid, entries } = settings;
    const pair = yield* this.#openRings(settings);
    // The upper half of dword 11 is the vector of the one, and the completion queue of the other.
    const create = (opcode: number, address: number, flags: number): Task<unknown> => {
      const cdw10 = qid + (entries - 1) * 0x10000;
      const command = Command.of({ opcode, cdw10, cdw11: qid * 0x10000 + flags });
      command.setPrps(address, 0);
      return this.#admin.execute(command);
    };
    yield* create(
      AdminOpcode.createCompletionQueue,
      pair.queue.completionAddress,
      QueueFlag.contiguous | QueueFlag.interruptsEnabled,
    );
    yield* create(
      AdminOpcode.createSubmissionQueue,
      pair.queue.submissionAddress,
      QueueFlag.contiguous | (QueuePriority.medium << 1),
    );
    return pair;
  }

  *removeIoQueue(qid: number): Task<void> {
    for (const opcode of [AdminOpcode.deleteSubmissionQueue, AdminOpcode.deleteCompletionQueue]) {
      yield* this.#admin.execute(Command.of({ opcode, cdw10: qid }));
    }
  }

  authenticate(): Task<void> {
    return finished(undefined);
  }

  *readCapabilities(): Task<readonly [number, number]> {
    return [yield* this.readRegister(Register.cap), yield* this.readRegister(Register.cap + 4)];
  }

  readRegister(offset: number): Task<number> {
    return finished(this.#transport.readRegister(offset));
  }

  writeRegister(offset: number, value: number): Task<void> {
    this.#transport.writeRegister(offset, value);
    return finished(undefined);
  }

  #writeAddress(offset: number, address: number): void {
    this.#transport.writeRegister(offset, lowDword(address));
    this.#transport.writeRegister(offset + 4, highDword(address));
  }

  #openRings(settings: HostQueueSettings): Task<QueuePair<RingQueue>> {
    return this.#opener.openQueue(settings, (events) =>
      this.#transport.openQueue(settings, events),
    );
  }
}
