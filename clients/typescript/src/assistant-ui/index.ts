export { type RuntimeOptions, useFoldgateRuntime } from "./runtime.js";
