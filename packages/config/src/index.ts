export { checkKeys, checkSingle, checkWhole, writtenSize } from "./checks.js";
export {
  type Endpoint,
  type FabricAddress,
  formatEndpoint,
  isLocalDrive,
  isLoopback,
  isBadIpv4,
  isWildcard,
  LOCAL_DRIVE,
  parseEndpoint,
} from "./endpoint.js";
export {
  FOR_EVER,
  HOST_FLAGS,
  HOST_OPTION_NAMES,
  hostidIn,
  type HostOptions,
  type HostProfile,
  hostProfileOf,
  hostSecretsOf,
} from "./host/options.js";
export { MAX_HOSTS, scenarioSchemaOf } from "./scenario/schema.js";
export { refusalAt, type ScenarioSetting, settingsReader } from "./scenario/settings.js";
export type { EveryKeyOf } from "./schema/kinds.js";
export { dashed } from "./schema/text-form.js";
export {
  hasSecretText,
  SECRET_OPTIONS,
  secretFilesOf,
  type SecretOptions,
  type SecretReader,
  type Secrets,
} from "./secrets.js";
export type { EmulationSpec } from "./target/emulation-spec.js";
export type { CheckedFault, FaultOptions } from "./target/fault-rule.js";
export { checkSpelling, otherSpelling } from "./target/idle-secrets.js";
export {
  type HostSettings,
  type KnownHost,
  knownHostOf,
  lastingSettingsOf,
} from "./target/known-host.js";
export type { DigestPolicy } from "./target/limits.js";
export {
  anaStateName,
  type AnaStateName,
  type ListenerOptions,
  type ListenerSpec,
  refersTo,
} from "./target/listener-spec.js";
export {
  DEFAULT_BLOCK_BYTES,
  DEFAULT_NAMESPACE_BYTES,
  freeNsids,
  type NamespaceOptions,
  type NamespaceSpec,
  type NewNamespace,
  type StoreKind,
} from "./target/namespace-spec.js";
export { namespaceFrom, secretFrom } from "./target/paths.js";
export { MAX_REFERRALS, type ReferralSpec } from "./target/referral-spec.js";
export type { LiveOptions } from "./target/saved-file.js";
export { sourceOf, type StartOptions } from "./target/start-options.js";
export type { SubsystemOptions, SubsystemSpec } from "./target/subsystem-spec.js";
export { checkTarget, type TargetOptions, type TargetSpec } from "./target/target-spec.js";
export type { TraceFilter, TraceOptions } from "./target/trace-filter.js";
export { type ArgumentOf, checkArgument } from "./target/verb-arguments.js";
export {
  addressingOf,
  DEFAULT_PORT,
  isTransport,
  type Scheme,
  schemeOfForeign,
  SCHEMES,
  TRANSPORT_NAMES,
  type TransportName,
  TRANSPORTS,
} from "./transports.js";
export { type Advertised, formatAdvertised } from "./target/advertised.js";
