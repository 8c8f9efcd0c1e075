import type { Secret } from "@nvmeof/authentication";
import { DEFAULT_PORT } from "@nvmeof/config";
import { Status, TransportRequirement, TransportType } from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { NoAnswer } from "../evidence.js";
import type { Probe } from "../probe.js";
import type { Reply } from "../probe-queue.js";
import { readEntries } from "./discovery.js";

/** A target may count failed handshakes against a host, so these need leave to write. */
export const tls: Family = {
  name: "tls",
  title: "TLS",
  checks: [
    {
      id: "tls.wrong-key",
      title: "Another key opens no channel",
      rule: 'The handshake proves that the host has the pre-shared key of its identity, so it fails with any other (TCP, "TLS PSK and PSK Identity Derivation").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const own = keyOf(probe);
        const tlsKey = { ...own, key: own.key.map((byte) => byte ^ 1) };
        const outcome = yield* probe.orLoss(probe.open({ host: { tlsKey } }));
        const isRefused = outcome instanceof NoAnswer;
        probe.expect(isRefused, {
          sent: "a handshake for the same host, with another key",
          expected: "its failure",
          received: isRefused ? "its failure" : "a channel, and an ICResp on it",
        });
      },
    },
    {
      id: "tls.required",
      title: "A port that requires TLS admits no host in the clear",
      rule: 'Where the discovery log says that a secure channel is required, no Connect succeeds without one (TCP, "TLS Implementations and Use Requirements").',
      severity: "fail",
      writes: true,
      *run(probe) {
        keyOf(probe);
        const { subnqn, port } = probe.endpoint();
        const entries = (yield* readEntries(probe)).filter(
          (entry) =>
            entry.trtype === TransportType.tcp &&
            entry.subnqn === subnqn &&
            Number(entry.trsvcid) === (port ?? DEFAULT_PORT),
        );
        const { secureChannelMask, secureChannelRequired } = TransportRequirement;
        const isRequired = ({ treq }: { treq: number }): boolean =>
          (treq & secureChannelMask) === secureChannelRequired;
        if (entries.length === 0 || !entries.every(isRequired)) {
          probe.skip("the discovery log does not say that this port requires TLS");
        }
        const outcome = yield* probe.orLoss(connectInTheClear(probe));
        const isLost = outcome instanceof NoAnswer;
        probe.expect(isLost || outcome.code !== Status.success, {
          sent: "ICReq and Connect, without TLS",
          expected: "a refusal of either",
          received: isLost ? outcome.evidence.received : outcome.received,
        });
      },
    },
  ],
};

function keyOf(probe: Probe): Secret {
  return probe.subject.profile.tlsKey ?? probe.skip("the host has no `tlsKey`");
}

function* connectInTheClear(probe: Probe): Task<Reply> {
  const controller = yield* probe.open({ host: { tlsKey: undefined } });
  return yield* controller.sendConnect(controller.admin);
}
