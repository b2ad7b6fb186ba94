// Prints the size of the client as an app would ship it.
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

/** Bytes of the core with its SSE parser: bundled and minified by esbuild, then gzipped at level 9. */
export function gzippedCoreBytes(): number {
  const { outputFiles } = buildSync({
    entryPoints: [fileURLToPath(new URL("../src/index.ts", import.meta.url))],
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
  });
  return gzipSync(outputFiles[0]!.contents, { level: 9 }).length;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(`${gzippedCoreBytes()} bytes`);
