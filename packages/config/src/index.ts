export { type FileSetting, MAX_FILE_BYTES, readSettings } from "./settings-file.js";
