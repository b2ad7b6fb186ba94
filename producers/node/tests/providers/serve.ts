// The mock providers as a process, for tests in other languages. It prints its URL, and ends with its standard input.
import { startProviders } from "./server.js";

const { url, close } = await startProviders();
console.log(url);
process.stdin.on("end", close).resume();
