import {
  ALL_NAMESPACES,
  CapHigh,
  Cmic,
  Cns,
  ControllerType,
  decodeNamespaceDescriptors,
  decodeNamespaceList,
  DescriptorType,
  encodeDwordList,
  formatChoiceOf,
  IDENTIFY_BYTES,
  IdentifyController,
  IdentifyIndependentNamespace,
  NMIC_SHARED,
  PROTECTION_BYTES,
  Status,
} from "@nvmeof/nvme";
import { printableJson, toHex, wordsFor } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { isRising, listed, OF_CONTROLLER, sameBytes, showField, withFields } from "../fields.js";
import {
  type Examined,
  examineNamespaces,
  identifierOf,
  inactiveNsid,
  invalidNsids,
  isAtLeast,
} from "../namespaces.js";

const TEXT_BYTES = { sn: 20, mn: 40, fr: 8 } as const;
const RESERVED_CNS = 0xfd;
const DESCRIPTOR_BYTES = new Map<number, number>([
  [DescriptorType.eui64, 8],
  [DescriptorType.nguid, 16],
  [DescriptorType.uuid, 16],
  [DescriptorType.commandSet, 1],
]);
/** Of Namespace Features: it has atomic write sizes of its own. */
const NSFEAT_OWN_ATOMICS = 1 << 1;

/** Each identifier that it has, such as `NGUID 0123…`. Zero stands for none. */
function namesOf({ fields, descriptors }: Examined): string[] {
  const identifiers = {
    EUI64: identifierOf(descriptors, DescriptorType.eui64) ?? fields.eui64,
    NGUID: identifierOf(descriptors, DescriptorType.nguid) ?? fields.nguid,
    UUID: identifierOf(descriptors, DescriptorType.uuid),
  };
  return Object.entries(identifiers).flatMap(([name, bytes]) =>
    bytes?.some(Boolean) ? [`${name} ${toHex(bytes)}`] : [],
  );
}

export const identify: Family = {
  name: "identify",
  title: "Identify",
  checks: [
    {
      id: "identify.subsystem",
      title: "The controller names its subsystem and its type",
      rule: 'SUBNQN is the NQN that the host connected to, and from revision 1.4 CNTRLTYPE is not zero (Base, "Identify Controller Data Structure").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const { subnqn, cntrltype } = controller.identity;
        const expected = `SUBNQN ${printableJson(controller.subnqn)}`;
        probe.expect(subnqn === controller.subnqn, withFields(OF_CONTROLLER, expected, { subnqn }));
        if (!isAtLeast(controller, 1, 4)) return;
        probe.expect(cntrltype !== 0, withFields(OF_CONTROLLER, "a type", { cntrltype }));
      },
    },
    {
      id: "identify.text",
      title: "The serial number, model and firmware are plain text",
      rule: 'SN, MN and FR are printable ASCII, padded on the right with spaces. Hosts make the names of devices from them (Base, "Identify Controller Data Structure").',
      severity: "warn",
      *run(probe) {
        const { data } = yield* (yield* probe.controller()).identify(Cns.controller);
        for (const [name, bytes] of Object.entries(TEXT_BYTES)) {
          const at = IdentifyController.offsetOf(name as keyof typeof TEXT_BYTES);
          const text = Buffer.from(data.subarray(at, at + bytes)).toString("latin1");
          const expected = "printable ASCII that starts at the left, with no NUL";
          const evidence = withFields(OF_CONTROLLER, expected, { [name]: text });
          probe.expect(/^[!-~][ -~]*$/.test(text), evidence);
        }
      },
    },
    {
      id: "identify.capsules",
      title: "The limits of an I/O queue allow a command",
      rule: 'A command capsule holds at least 64 bytes and a response 16, MAXCMD is not zero, and SGLs are supported. Linux refuses a controller with smaller capsules (Base, "Identify Controller Data Structure").',
      severity: "fail",
      *run(probe) {
        const { identity } = yield* probe.controller();
        const { ioccsz, iorcsz, maxcmd, sgls, sqes, cqes, cntrltype } = identity;
        if (cntrltype > ControllerType.io) probe.skip("it is not an I/O controller");
        const expect = (isMet: boolean, expected: string, fields: Record<string, number>): void =>
          probe.expect(isMet, withFields(OF_CONTROLLER, expected, fields));
        expect(ioccsz >= 4 && iorcsz >= 1, "at least 4, and at least 1", { ioccsz, iorcsz });
        expect(maxcmd > 0 && (sgls & 3) !== 0, "a limit, and support for SGLs", { maxcmd, sgls });
        const isUsual = (sqes & 0xf) === 6 && (cqes & 0xf) === 4;
        expect(isUsual, "required entries of 64 and of 16 bytes", { sqes, cqes });
      },
    },
    {
      id: "identify.unknown-structure",
      title: "An unknown structure is refused",
      rule: 'A reserved CNS value gets Invalid Field in Command, which is how a host learns what a controller lacks (Base, "Identify command").',
      severity: "fail",
      *run(probe) {
        const reply = yield* (yield* probe.controller()).sendIdentify(RESERVED_CNS);
        probe.expectRefusal(reply, Status.invalidField);
      },
    },
    {
      id: "identify.namespace-list",
      title: "The list of namespaces is in order",
      rule: 'The list holds the active NSIDs above the one in the command, in rising order, and then zeroes (Base, "Active Namespace ID list").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const { nn } = controller.identity;
        const { sent, data } = yield* controller.identify(Cns.activeNamespaces);
        const nsids = decodeNamespaceList(data);
        probe.expect(isRising(nsids) && nsids.every((nsid) => nsid <= nn), {
          sent,
          expected: `rising NSIDs, none above NN, which is ${nn}`,
          received: listed(nsids),
        });
        probe.expect(...sameBytes({ sent }, "a list with no gap", encodeDwordList(nsids), data));
        if (nsids.length === 0 || nsids[0]! >= ALL_NAMESPACES - 1) return;
        const next = yield* controller.identify(Cns.activeNamespaces, nsids[0]);
        const later = decodeNamespaceList(next.data);
        // A list that was full may now end with one more.
        const isRest = nsids.slice(1).every((nsid, i) => nsid === later[i]);
        probe.expect(isRest && !later.includes(nsids[0]!), {
          sent: next.sent,
          expected: `those above ${nsids[0]}: ${listed(nsids.slice(1))}`,
          received: listed(later),
        });
      },
    },
    {
      id: "identify.list-limit",
      title: "No list starts after the last NSID",
      rule: 'A list of the namespaces above FFFFFFFEh or FFFFFFFFh gets Invalid Namespace or Format (Base, "Active Namespace ID list").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        for (const nsid of [ALL_NAMESPACES - 1, ALL_NAMESPACES]) {
          const reply = yield* controller.sendIdentify(Cns.activeNamespaces, nsid);
          probe.expectStatus(reply, Status.invalidNamespace);
        }
      },
    },
    {
      id: "identify.inactive-namespace",
      title: "An unused NSID reads as zeroes",
      rule: 'Identify Namespace of a valid NSID that is not active succeeds, and is all zeroes. By this a host knows that a namespace has gone (Base, "Identify Namespace data structure").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const nsid = (yield* inactiveNsid(controller)) ?? probe.skip("every NSID is in use");
        const reply = yield* controller.sendIdentify(Cns.namespace, nsid);
        probe.expectStatus(reply, Status.success);
        probe.expect(...sameBytes(reply, "zeroes", new Uint8Array(IDENTIFY_BYTES), reply.data));
      },
    },
    {
      id: "identify.invalid-namespace",
      title: "An invalid NSID is refused",
      rule: 'Identify Namespace of NSID 0, or of one above NN, gets Invalid Namespace or Format (Base, "Valid and Invalid NSIDs").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        for (const nsid of invalidNsids(controller)) {
          const reply = yield* controller.sendIdentify(Cns.namespace, nsid);
          const sent = `Identify Namespace of NSID ${nsid}, where NN is ${controller.identity.nn}`;
          probe.expectStatus({ ...reply, sent }, Status.invalidNamespace);
        }
      },
    },
    {
      id: "identify.namespace-size",
      title: "A namespace's sizes agree",
      rule: 'Its size is at least its capacity, which is at least its utilization. Linux takes a capacity of zero for a namespace that has gone (NVM, "Identify Namespace Data Structure").',
      severity: "fail",
      *run(probe) {
        for (const each of yield* examineNamespaces(probe, yield* probe.controller())) {
          const { nsze, ncap, nuse } = each.fields;
          const evidence = withFields(each, "NSZE >= NCAP >= NUSE", { nsze, ncap, nuse });
          probe.expect(nsze >= ncap && ncap >= nuse, evidence);
          probe.prefer(ncap > 0, withFields(each, "a capacity", { ncap }));
        }
      },
    },
    {
      id: "identify.block-format",
      title: "A namespace has a format that a host can use",
      rule: 'FLBAS picks a listed format with blocks of 512 bytes or more. Protection information is of a supported type, and fits in the metadata (NVM, "Identify Namespace Data Structure").',
      severity: "fail",
      *run(probe) {
        for (const each of yield* examineNamespaces(probe, yield* probe.controller())) {
          const { flbas, nlbaf, nulbaf, lbafs, dps, dpc } = each.fields;
          const { index, protection, isExtended } = formatChoiceOf(each.fields);
          const { ds: lbads, ms } = lbafs[index]!;
          probe.expect(
            index <= nlbaf + nulbaf && lbads >= 9,
            withFields(each, "a listed format, with LBADS of 9 or more", { flbas, nlbaf, lbads }),
          );
          if (ms > 0) {
            const expected = "extended blocks, as a fabric has no separate buffer for metadata";
            probe.prefer(isExtended, withFields(each, expected, { flbas, ms }));
          }
          if (protection === 0) continue;
          probe.expect(
            protection <= 3 && (dpc & (1 << (protection - 1))) !== 0 && ms >= PROTECTION_BYTES,
            withFields(each, "a type that DPC has, in 8 bytes or more", { dps, dpc, ms }),
          );
        }
      },
    },
    {
      id: "identify.atomic-writes",
      title: "The sizes of atomic writes agree",
      rule: 'What is atomic across a power failure is no larger than what is atomic at other times. Linux sizes its physical blocks and atomic writes by the first (NVM, "Atomic Operation").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        const { awun, awupf } = controller.identity;
        probe.expect(awupf <= awun, withFields(OF_CONTROLLER, "AWUPF <= AWUN", { awupf, awun }));
        if ((yield* controller.activeNsids()).length === 0) return;
        for (const each of yield* examineNamespaces(probe, controller)) {
          const { nsfeat, nawun, nawupf } = each.fields;
          if (!(nsfeat & NSFEAT_OWN_ATOMICS)) continue;
          // Zero stands for the controller's value.
          const evidence = withFields(each, "NAWUPF <= NAWUN", { nawupf, nawun, awun });
          probe.expect(nawupf <= (nawun || awun), evidence);
        }
      },
    },
    {
      id: "identify.descriptors",
      title: "A namespace's identifiers are well formed",
      rule: 'From revision 1.3, each namespace lists a unique identifier. Each type comes once, at its own length, and as Identify Namespace has it. A controller with several command sets lists the namespace\'s (Base, "Namespace Identification Descriptor list").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        if (!isAtLeast(controller, 1, 3)) probe.skip("the list came with revision 1.3");
        for (const namespace of yield* examineNamespaces(probe, controller)) {
          const { sent, data } = yield* controller.identify(
            Cns.namespaceDescriptors,
            namespace.nsid,
          );
          const descriptors = decodeNamespaceDescriptors(data);
          const shown = descriptors.slice(0, 8).map(({ type, identifier }) => {
            const name = wordsFor(DescriptorType, type) ?? `type ${type}`;
            return `${name} ${toHex(identifier)}`;
          });
          const expect = (isMet: boolean, expected: string): void =>
            probe.expect(isMet, { sent, expected, received: shown.join(", ") || "an empty list" });
          for (const [type, bytes] of DESCRIPTOR_BYTES) {
            const found = descriptors.filter((each) => each.type === type);
            const isSound = found.length < 2 && (found[0]?.identifier.length ?? bytes) === bytes;
            expect(isSound, `at most one ${wordsFor(DescriptorType, type)}, of ${bytes} bytes`);
          }
          for (const name of ["eui64", "nguid"] as const) {
            const own = toHex(namespace.fields[name]);
            const inList = identifierOf(descriptors, DescriptorType[name]);
            if (inList) expect(toHex(inList) === own, `${name} ${own}, as in Identify Namespace`);
          }
          if (controller.cap.high & CapHigh.commandSets) {
            const csi = identifierOf(descriptors, DescriptorType.commandSet);
            expect(csi !== undefined, "a command set, without which Linux ignores the namespace");
          }
          expect(namesOf(namespace).length > 0, "an EUI64, an NGUID or a UUID that is not zero");
        }
      },
    },
    {
      id: "identify.nguid",
      title: "A namespace has an NGUID",
      rule: 'The standard lets a UUID stand in for it, but a host that knows disks by their NGUID cannot use, or cannot tell apart, those where it is zero (NVM, "Identify Namespace Data Structure").',
      severity: "warn",
      *run(probe) {
        for (const each of yield* examineNamespaces(probe, yield* probe.controller())) {
          const { nguid } = each.fields;
          probe.expect(
            nguid.some(Boolean),
            withFields(each, "an NGUID that is not zero", { nguid }),
          );
        }
      },
    },
    {
      id: "identify.unique-identifiers",
      title: "No two namespaces share an identifier",
      rule: 'An EUI64, an NGUID and a UUID each belong to one namespace. Linux ignores the second namespace that has one (Base, "Unique Identifier").',
      severity: "fail",
      *run(probe) {
        const namespaces = yield* examineNamespaces(probe, yield* probe.controller());
        const owners = new Map<string, number>();
        for (const each of namespaces) {
          for (const name of namesOf(each)) {
            const owner = owners.get(name);
            probe.expect(owner === undefined, {
              sent: each.sent,
              expected: "an identifier of its own",
              received: owner === undefined ? name : `${name}, which namespace ${owner} has too`,
            });
            owners.set(name, each.nsid);
          }
        }
        if (owners.size === 0) probe.skip("no namespace has an identifier");
      },
    },
    {
      id: "identify.second-path",
      title: "Two controllers describe one subsystem",
      rule: 'Controllers of one subsystem say that there may be several, and give a shared namespace the same identifiers. Otherwise Linux refuses the second path (Base, "Multi-Path I/O and Namespace Sharing").',
      severity: "warn",
      *run(probe) {
        const first = yield* probe.controller();
        const second = yield* probe.controller();
        const { sn, mn, cmic } = second.identity;
        const both = { sent: "Identify Controller, on a second controller" };
        const { sn: firstSn, mn: firstMn } = first.identity;
        const expected = `SN ${printableJson(firstSn)} and MN ${printableJson(firstMn)}`;
        probe.expect(sn === firstSn && mn === firstMn, withFields(both, expected, { sn, mn }));
        const hasMany = (cmic & Cmic.manyControllers) !== 0;
        probe.expect(hasMany, withFields(both, "the bit for several controllers", { cmic }));
        if ((yield* second.activeNsids()).length === 0) return;
        const known = yield* examineNamespaces(probe, first);
        for (const each of yield* examineNamespaces(probe, second)) {
          const twin = known.find(({ nsid }) => nsid === each.nsid);
          if (!twin) continue;
          const sent = `${each.sent} of a second controller`;
          const { nmic } = each.fields;
          probe.expect((nmic & NMIC_SHARED) !== 0, withFields({ sent }, "shared", { nmic }));
          const [wanted, received] = [twin, each].map((one) => namesOf(one).join(", ") || "none");
          probe.expect(wanted === received, { sent, expected: wanted!, received: received! });
        }
      },
    },
    {
      id: "identify.independent-namespace",
      title: "Both descriptions of a namespace agree",
      rule: 'From revision 2.0, the structure that serves every command set has the same sharing, reservations, ANA group and attributes as Identify Namespace. A host may read either (Base, "I/O Command Set Independent Identify Namespace Data Structure").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        if (!isAtLeast(controller, 2, 0)) probe.skip("the structure came with revision 2.0");
        const hasAna = controller.identity.cmic & Cmic.reportsAna;
        const names = [
          "nmic",
          "rescap",
          "nsattr",
          ...(hasAna ? (["anagrpid"] as const) : []),
        ] as const;
        for (const { nsid, fields } of yield* examineNamespaces(probe, controller)) {
          const reply = yield* controller.identify(Cns.independentNamespace, nsid);
          const found = IdentifyIndependentNamespace.decode(reply.data);
          for (const name of names) {
            const expected = `${showField(name, fields[name])}, as in Identify Namespace`;
            const evidence = withFields(reply, expected, { [name]: found[name] });
            probe.expect(found[name] === fields[name], evidence);
          }
        }
      },
    },
  ],
};
