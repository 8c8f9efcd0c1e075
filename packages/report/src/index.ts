export { formatControlResult } from "./control-text.js";
export { formatFioTerse, TERSE_VERSIONS, type TerseVersion } from "./fio-terse.js";
export { formatFioText } from "./fio-text.js";
export { formatConnection, formatDiscovery, formatDiscoveryChange } from "./identify-text.js";
export { jsonParts } from "./json.js";
export { printable, printableLine } from "./printable.js";
export { formatDryRun, formatProgress, formatRun } from "./run-text.js";
export { formatTarget } from "./target-text.js";
export { formatCommand, formatRecording } from "./trace-text.js";
