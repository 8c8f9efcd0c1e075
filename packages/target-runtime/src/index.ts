export type { ListenRequest, StoreProvider, TargetPlatform } from "./platform.js";
export { type RunningTarget, startTargetOn, type StartExtras } from "./running-target.js";
export { Storage } from "./storage.js";
export type { Verbs } from "./verb-types.js";
export { volatileStores } from "./volatile-stores.js";
