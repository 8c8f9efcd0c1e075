/** A check's own ways into NVMe/FC: link services that it words itself, and the frames of responses. */

import { Ending, type FrameLink, type Request } from "@nvmeof/fibre-channel";
import type { MessageTransport } from "@nvmeof/nvme";
import {
  acceptLs,
  decodeDisconnect,
  FCP_TYPE,
  type FcHostSettings,
  type FcHostTransport,
  fcHostTransport,
  HostLogin,
  LsCode,
  NVME_LS,
  rejectLs,
  Unit,
} from "@nvmeof/transport-fc";
import { NS_PER_S, type Task, until } from "@nvmeof/wire";
import type { Question } from "../evidence.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";
import { Inbox } from "./inbox.js";
import { tappedDial } from "./tapped-dial.js";

const LOGOUT_NS = NS_PER_S;

/** Skips the check on any other fabric. */
function fcOf(probe: Probe, transport: MessageTransport): FcHostSettings {
  const { fc } = transport as Partial<FcHostTransport>;
  return fc ?? probe.skip("the fabric is not Fibre Channel");
}

/** A port that has logged in to the target. Its logout, at the check's end, ends its associations. */
export class FcLink {
  /** The association that the target's latest Disconnect named. */
  disconnected: bigint | undefined;
  readonly #probe: Probe;
  readonly #login: HostLogin;

  static *open(probe: Probe): Task<FcLink> {
    const link = new FcLink(probe);
    const question = { sent: "the fabric, port and process logins", expected: "an accept of each" };
    const port = yield* probe.within(question, link.#login.dial());
    yield* probe.within(question, link.#login.logIn(port));
    return link;
  }

  private constructor(probe: Probe) {
    this.#probe = probe;
    this.#login = new HostLogin(fcOf(probe, probe.dial()), {
      onRequest: (request) => this.#answer(request),
      // A request that is outstanding then fails, and says why.
      onLogout: () => undefined,
    });
    probe.cleanUp.add(() =>
      until((settle) =>
        this.#login.leave(undefined, LOGOUT_NS, () => settle({ value: undefined })),
      ),
    );
  }

  /** Sends a link service, and gives the reply. */
  ask(question: Question, request: Uint8Array): Task<Uint8Array> {
    return this.#probe.within(question, this.#login.target!.request(NVME_LS, request));
  }

  #answer({ exchange, type, bytes }: Request): void {
    const [code] = bytes;
    const isDisconnect = type === NVME_LS.type && code === LsCode.disconnect;
    if (isDisconnect) this.disconnected = decodeDisconnect(bytes);
    const reply = isDisconnect ? acceptLs(code) : rejectLs(code, "unsupported");
    exchange.send(NVME_LS.reply, reply, Ending.last);
    this.#probe.wake();
  }
}

export interface ResponseUnit {
  readonly isExtended: boolean;
  readonly bytes: Uint8Array;
}

/** A new controller, and a copy of each response that comes from it. */
export function* overheardController(
  probe: Probe,
): Task<{ controller: ProbeController; responses: Inbox<ResponseUnit> }> {
  const responses = new Inbox<ResponseUnit>(probe);
  const overheard = (link: FrameLink): FrameLink => ({
    congested: false,
    start: (host) =>
      link.start({
        onFrame(frame) {
          const isExtended = frame.rCtl === Unit.extendedResponse;
          if (frame.type === FCP_TYPE && (isExtended || frame.rCtl === Unit.response)) {
            responses.put({ isExtended, bytes: Uint8Array.from(frame.payload) });
          }
          host.onFrame(frame);
        },
        onDrain: () => host.onDrain(),
        onDown: (...why) => host.onDown(...why),
      }),
    send: (frame) => link.send(frame),
    close: () => link.close(),
    abort: () => link.abort(),
  });
  const tap = (transport: MessageTransport): MessageTransport => {
    const settings = fcOf(probe, transport);
    const dial = tappedDial(settings.dial, overheard);
    const tapped = fcHostTransport({ ...settings, dial });
    probe.cleanUp.add(() => until((settle) => tapped.whenIdle(() => settle({ value: undefined }))));
    return tapped;
  };
  return { controller: yield* probe.controller({ tap }), responses };
}
