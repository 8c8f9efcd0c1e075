export { formatJunit } from "./junit.js";
export { CheckText, formatCheckList } from "./text.js";
