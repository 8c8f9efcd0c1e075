import { DISCOVERY_NQN } from "@nvmeof/nvme";
import type { Field } from "./field.js";
import { freeNsids } from "./namespace-spec.js";
import type { FileNamespace } from "./target-file.js";
import { Bdevs } from "./spdk-bdevs.js";
import { Hosts } from "./spdk-hosts.js";
import {
  type FullSubsystem,
  identityIn,
  type NamedListener,
  setAnaState,
  type Translation,
} from "./translation.js";

/** What SPDK calls itself. With it, our initiator guards a real device from stray writes. */
const SPDK_MODEL = "SPDK bdev Controller";
/** Every saved file has these, and no host could tell what they say. */
const TUNING = /^(framework|sock)_|_(set_options|set_hotplug|wait_for_examine|set_max_subsystems)$/;

/** Reads what SPDK's `save_config` writes: the RPC calls that would set a target up again. */
export function translateSpdk(root: Field, to: Translation): void {
  const sections = root.get("config").exists ? [root] : root.get("subsystems").items;
  const calls = sections.flatMap((section) => {
    section.pass("subsystem");
    return section.get("config").items;
  });
  const bdevs = new Bdevs(to);
  const hosts = new Hosts(to);
  const nvmf = new Nvmf(to, bdevs, hosts);
  const methodOf = (call: Field): string => call.get("method").requiredText;
  // SPDK starts its disks and keys first, wherever they stand in the file. A transport's options
  // hold for every namespace, even one that was added before it.
  const isLate = (call: Field): boolean => /^nvmf_(?!create_transport$)/.test(methodOf(call));
  const inOrder = calls.toSorted((a, b) => Number(isLate(a)) - Number(isLate(b)));
  for (const call of inOrder) {
    const [method, params] = [methodOf(call), call.get("params")];
    const isHonoured = bdevs.create(method, params) || nvmf.call(method, params);
    if (!isHonoured && !TUNING.test(method)) to.ignore(method);
  }
  hosts.finish();
}

class Nvmf {
  readonly #to: Translation;
  readonly #bdevs: Bdevs;
  readonly #hosts: Hosts;
  readonly #reportingAna = new Set<FullSubsystem>();
  /** A transport adds and removes the protection information itself, so hosts see plain blocks. */
  #stripsMetadata = false;

  constructor(to: Translation, bdevs: Bdevs, hosts: Hosts) {
    this.#to = to;
    this.#bdevs = bdevs;
    this.#hosts = hosts;
  }

  /** Returns false for a method that means nothing here. */
  call(method: string, params: Field): boolean {
    const change = this.#changeFor(method);
    if (change) {
      // Every listener answers discovery, and tells each host only of what it may use.
      const nqn = params.get("nqn");
      if (nqn.text === DISCOVERY_NQN) params.pass("host", "listen_address");
      else change(this.#to.subsystemNamed(nqn), params);
    } else if (method === "nvmf_subsystem_add_listener") {
      this.#addListener(params);
    } else if (method === "nvmf_create_subsystem" || method === "nvmf_subsystem_create") {
      this.#createSubsystem(params);
    } else if (method === "nvmf_create_transport") {
      this.#createTransport(params);
    } else if (method === "nvmf_discovery_add_referral") {
      this.#addReferral(params);
    } else if (method === "nvmf_discovery_remove_referral") {
      if (leadsToDiscovery(params)) this.#to.removeReferral(params.get("address"));
    } else if (method === "keyring_file_add_key") {
      this.#hosts.addKey(params);
    } else {
      return false;
    }
    return true;
  }

  /** The calls that change the subsystem that they name. */
  #changeFor(method: string): ((subsystem: FullSubsystem, params: Field) => void) | undefined {
    const hosts = this.#hosts;
    switch (method) {
      case "nvmf_subsystem_allow_any_host":
        return hosts.allowAny.bind(hosts);
      case "nvmf_subsystem_add_host":
        return hosts.add.bind(hosts);
      case "nvmf_subsystem_set_keys":
        return hosts.setKeys.bind(hosts);
      case "nvmf_subsystem_remove_host":
        return hosts.remove.bind(hosts);
      case "nvmf_subsystem_add_ns":
        return this.#addNamespace.bind(this);
      case "nvmf_subsystem_remove_ns":
        return (subsystem, params) => {
          const { namespaces } = subsystem;
          namespaces.splice(namespaces.indexOf(namespaceOf(subsystem, params)), 1);
        };
      case "nvmf_subsystem_set_ns_ana_group":
        return (subsystem, params) => {
          namespaceOf(subsystem, params).anaGroup = params.get("anagrpid").integer;
        };
      case "nvmf_ns_add_host":
      case "nvmf_ns_remove_host":
        return (subsystem, params) => setVisible(subsystem, params, method === "nvmf_ns_add_host");
      case "nvmf_subsystem_remove_listener":
        return (subsystem, params) => {
          const { name } = this.#listenerOf(params);
          subsystem.listeners = subsystem.listeners.filter((each) => each !== name);
        };
      case "nvmf_subsystem_listener_set_ana_state":
        return this.#setAnaState.bind(this);
      case "nvmf_delete_subsystem":
        return (subsystem) => {
          hosts.forgetSubsystem(subsystem);
          this.#to.removeSubsystem(subsystem);
        };
      default:
        return undefined;
    }
  }

  #createTransport(params: Field): void {
    const to = this.#to;
    params.pass("trtype");
    if (params.get("dif_insert_or_strip").flag) this.#stripsMetadata = true;
    to.limit("maxQueueSize", params.get("max_queue_depth"));
    to.limit("maxIoQueues", params.get("max_io_qpairs_per_ctrlr"));
    to.limit("inCapsuleSize", params.get("in_capsule_data_size"));
    to.limit("maxTransferSize", params.get("max_io_size"));
    // Older files count the admin queue too.
    const queues = params.get("max_qpairs_per_ctrlr");
    to.limit("maxIoQueues", queues, (queues.integer ?? 0) - 1);
  }

  #createSubsystem(params: Field): void {
    const { openDevices } = this.#to.permissions;
    const subsystem = this.#to.addSubsystem(params.get("nqn"), {
      serial: params.get("serial_number").text,
      model: params.get("model_number").text ?? (openDevices ? SPDK_MODEL : undefined),
      cntlidMin: params.get("min_cntlid").integer,
      cntlidMax: params.get("max_cntlid").integer,
    });
    this.#hosts.allowAny(subsystem, params);
    if (params.get("ana_reporting").flag) this.#reportingAna.add(subsystem);
  }

  #addNamespace(subsystem: FullSubsystem, params: Field): void {
    const field = params.get("namespace");
    const isHidden = field.get("hide_metadata").flag || this.#stripsMetadata;
    const bdev = this.#bdevs.namespaceFor(field.get("bdev_name"), !isHidden);
    const { uuid = bdev.uuid, nguid } = identityIn(field);
    const nsid = field.get("nsid").integer || freeNsidOf(subsystem);
    const group = field.get("anagrpid").integer || nsid;
    const anaGroup = this.#reportingAna.has(subsystem) ? group : undefined;
    const view = field.get("no_auto_visible").flag && { allowedHosts: [] };
    this.#to.addNamespace(subsystem, field, { ...bdev, nsid, uuid, nguid, anaGroup, ...view });
  }

  #listenerOf(params: Field): NamedListener {
    return this.#to.listenerAt(params.get("listen_address"));
  }

  #addListener(params: Field): void {
    const listener = this.#listenerOf(params);
    const [secure, sockets] = [params.get("secure_channel"), params.get("sock_impl")];
    // SPDK's ssl sockets speak only TLS, whatever secure_channel says.
    const demand = sockets.text === "ssl" ? sockets : secure.flag && secure;
    if (demand && this.#hosts.mayReadKeys(demand, "this listener is plain TCP"))
      listener.tls = true;
    // Every listener answers discovery.
    if (params.get("nqn").text === DISCOVERY_NQN) return;
    this.#to.subsystemNamed(params.get("nqn")).listeners.push(listener.name);
  }

  #addReferral(params: Field): void {
    const [address, isSecure] = [params.get("address"), params.get("secure_channel").flag];
    if (leadsToDiscovery(params)) this.#to.addReferral(address, isSecure);
    else this.#to.note(params, "this referral leads to a subsystem, and is left out", "referrals");
  }

  #setAnaState({ nqn, namespaces }: FullSubsystem, params: Field): void {
    const one = params.get("anagrpid").integer;
    const groups = one ? [one] : namespaces.map(({ anaGroup = 1 }) => anaGroup);
    const listener = this.#listenerOf(params);
    for (const group of groups) setAnaState(listener, group, params.get("ana_state"), nqn);
  }
}

/** SPDK also has referrals to a subsystem, which are ordinary entries for another machine's. */
function leadsToDiscovery(referral: Field): boolean {
  return (referral.get("subnqn").text ?? DISCOVERY_NQN) === DISCOVERY_NQN;
}

function namespaceOf({ nqn, namespaces }: FullSubsystem, params: Field): FileNamespace {
  const nsid = params.get("nsid");
  const namespace = namespaces.find((each) => each.nsid === nsid.integer);
  if (namespace) return namespace;
  throw nsid.refusal(`${nqn} has no namespace ${nsid.requiredText}`);
}

function setVisible(subsystem: FullSubsystem, params: Field, isVisible: boolean): void {
  const namespace = namespaceOf(subsystem, params);
  const host = params.get("host").requiredText;
  if (!namespace.allowedHosts) {
    throw params
      .get("nsid")
      .refusal("every host sees this namespace, as it has no no_auto_visible");
  }
  const others = [namespace.allowedHosts].flat().filter((each) => each !== host);
  namespace.allowedHosts = isVisible ? [...others, host] : others;
}

function freeNsidOf({ namespaces }: FullSubsystem): number {
  const taken = new Set(namespaces.flatMap(({ nsid }) => nsid ?? []));
  return freeNsids(taken)();
}
