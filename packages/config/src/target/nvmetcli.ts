import { EVERY_HOST } from "@nvmeof/controller";
import type { Field } from "./field.js";
import {
  type FullSubsystem,
  hostnqnIn,
  identityIn,
  setAnaState,
  type Translation,
} from "./translation.js";

/** What Linux calls itself. With it, our initiator guards a real device from stray writes. */
const LINUX_MODEL = "Linux";

/** Reads what `nvmetcli save` writes: the Linux target's configfs tree. */
export function translateNvmetcli(root: Field, to: Translation): void {
  for (const host of root.get("hosts").items) translateHost(host, to);
  const subsystems = root.get("subsystems").items;
  const queueLimits = subsystems.map((each) => each.get("attr").get("qid_max"));
  const isShared = new Set(queueLimits.map(({ integer }) => integer)).size === 1;
  if (isShared) to.limit("maxIoQueues", queueLimits[0]!);
  for (const subsystem of subsystems) translateSubsystem(subsystem, to, isShared);
  for (const port of root.get("ports").items) translatePort(port, to);
}

const nqnOf = (entry: Field): Field => (entry.isText ? entry : entry.get("nqn"));

function translateHost(host: Field, to: Translation): void {
  const nqn = nqnOf(host).requiredText;
  if (host.isText) return;
  const attribute = (name: string): string | undefined =>
    host.get("dhchap").get(name).text ?? host.get(`dhchap_${name}`).text;
  const secrets = {
    nqn,
    dhchapSecret: attribute("key"),
    dhchapCtrlSecret: attribute("ctrl_key"),
    dhchapHash: attribute("hash")?.replace(/^hmac\((.*)\)$/, "$1"),
    dhchapGroup: attribute("dhgroup"),
  };
  if (secrets.dhchapSecret) to.addSecrets(host, secrets);
}

function translateSubsystem(field: Field, to: Translation, sharesQueueLimit: boolean): void {
  const attr = field.get("attr");
  const subsystem = to.addSubsystem(field.get("nqn"), {
    serial: attr.get("serial").text,
    model: attr.get("model").text ?? (to.permissions.openDevices ? LINUX_MODEL : undefined),
    cntlidMin: attr.get("cntlid_min").integer,
    cntlidMax: attr.get("cntlid_max").integer,
  });
  const allowedHosts = field.get("allowed_hosts").items.map((host) => hostnqnIn(nqnOf(host)));
  subsystem.allowedHosts = attr.get("allow_any_host").flag ? [EVERY_HOST] : allowedHosts;
  if (!sharesQueueLimit) subsystem.maxIoQueues = attr.get("qid_max").integer;

  for (const namespace of field.get("namespaces").items) {
    if (namespace.get("enable").flag) translateNamespace(namespace, subsystem, to);
    else to.note(namespace, 'this namespace lacks "enable": 1, and is left out');
    namespace.pass("nsid", "device", "ana", "ana_grpid");
  }
  for (const passthru of field.get("passthru").items) {
    passthru.pass("device", "clear_ids", "admin_timeout", "io_timeout");
    if (!passthru.get("enable").flag) continue;
    to.missDisk(passthru, `the controller ${passthru.get("device").get("path").requiredText}`);
    to.addNamespace(subsystem, passthru, {});
  }
}

function translateNamespace(field: Field, subsystem: FullSubsystem, to: Translation): void {
  const device = field.get("device");
  const { file } = to.device(device.get("path"));
  const anaGroup = field.get("ana").get("grpid").integer;
  to.addNamespace(subsystem, field, {
    nsid: field.get("nsid").integer,
    ...identityIn(device),
    // nvmetcli writes 0 where the kernel has no ANA.
    anaGroup: (field.get("ana_grpid").integer ?? anaGroup) || undefined,
    file,
    // Linux serves a plain file in 4 KiB blocks, and the partition table in it depends on that.
    blockSize: file === undefined || file.startsWith("/dev/") ? undefined : 4096,
  });
}

function translatePort(port: Field, to: Translation): void {
  const addr = port.get("addr");
  const nqns = port.get("subsystems").items;
  port.pass("portid");
  // A port that has been made, and not yet filled in.
  if (!addr.get("trtype").exists && nqns.length === 0) return;
  const listener = to.listenerAt(addr);
  for (const nqn of nqns) to.subsystemNamed(nqnOf(nqn)).listeners.push(listener.name);

  const [tsas, treq] = [addr.get("tsas"), addr.get("treq").text];
  if (treq === "required" || (tsas.text === "tls1.3" && treq !== "not required")) {
    to.missGuard(tsas, "Linux keeps its TLS keys out of this file", "this port is plain TCP");
  }
  for (const group of port.get("ana_groups").items) {
    setAnaState(listener, group.get("grpid").integer ?? 1, group.get("ana").get("state"));
  }
  for (const referral of port.get("referrals").items) translateReferral(referral, to);
  to.limit("inCapsuleSize", port.get("param").get("inline_data_size"));
  to.limit("maxQueueSize", port.get("param").get("max_queue_size"));
}

function translateReferral(referral: Field, to: Translation): void {
  referral.pass("name");
  if (!referral.get("enable").flag) {
    referral.pass("addr");
    to.note(referral, 'this referral lacks "enable": 1, and is left out', "referrals");
    return;
  }
  const addr = referral.get("addr");
  addr.pass("portid");
  const [hasTls, treq] = [addr.get("tsas").text === "tls1.3", addr.get("treq").text];
  to.addReferral(
    addr,
    treq === "not required" ? hasTls && "optional" : hasTls || treq === "required",
  );
}
