// The real gateway and a real Redis, each stopped when its test ends.
import { onTestFinished } from "vitest";
import { launchGateway, launchRedis, type Process } from "./processes.js";

export { FOLDGATE_BIN, type Gateway, type GatewayOptions, mintToken, type Redis } from "./processes.js";

function killAfterTest<T extends Process>(process: T): T {
  onTestFinished(process.kill);
  return process;
}

export const startRedis: typeof launchRedis = (...args) => launchRedis(...args).then(killAfterTest);
export const startGateway: typeof launchGateway = (...args) => launchGateway(...args).then(killAfterTest);
