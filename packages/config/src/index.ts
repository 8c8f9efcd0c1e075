export { checkKeys, checkNqn, checkWhole, parseSize, type Size } from "./checks.js";
export {
  type Endpoint,
  type FabricAddress,
  formatEndpoint,
  isLocalDrive,
  isLoopback,
  LOCAL_DRIVE,
  parseEndpoint,
} from "./endpoint.js";
export {
  HOST_OPTION_NAMES,
  type HostOptions,
  type HostProfile,
  hostProfileOf,
  hostSecretsOf,
} from "./host/options.js";
export { secretFilesOf, type SecretOptions, type SecretReader, type Secrets } from "./secrets.js";
export { type CheckedFault, checkFault } from "./target/fault-rule.js";
export { checkSpelling, otherSpelling } from "./target/idle-secrets.js";
export { checkKnownHost, type KnownHost } from "./target/known-host.js";
export { checkAna, checkListener, type ListenerSpec, refersTo } from "./target/listener-spec.js";
export {
  checkNamespace,
  DEFAULT_BLOCK_BYTES,
  DEFAULT_NAMESPACE_BYTES,
  freeNsids,
  NAMESPACE_OPTION_TYPES,
  type NamespaceSpec,
  type StoreKind,
} from "./target/namespace-spec.js";
export type {
  AnaStateName,
  DigestPolicy,
  FaultOptions,
  KnownHostOptions,
  ListenerOptions,
  NamespaceOptions,
  SubsystemOptions,
} from "./target/options.js";
export { namespaceFrom, secretFrom } from "./target/paths.js";
export type { FileOptions, StartOptions } from "./target/start-options.js";
export { checkSubsystem, type SubsystemSpec } from "./target/subsystem-spec.js";
export { checkTarget, OPTION_NAMES, type TargetSpec } from "./target/target-spec.js";
export { checkSingle, optionsOf } from "./target/verb-text.js";
export {
  addressingOf,
  DEFAULT_PORT,
  isTransport,
  type Scheme,
  schemeOfForeign,
  TRANSPORT_NAMES,
  type TransportName,
  TRANSPORTS,
} from "./transports.js";
export { SCHEMES } from "./transports.js";
