// An app outside the checkout, which has only the packages that it installs.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface App {
  folder: string;
  /** Runs a command there, and gives what it printed. */
  run: (command: string, ...args: string[]) => string;
  /** Packs the package in that folder of the checkout, and gives the tarball's path. */
  pack: (source: string) => string;
  install: (...packages: string[]) => void;
  remove: () => void;
}

export function createApp(): App {
  const folder = mkdtempSync(join(tmpdir(), "foldgate-"));
  writeFileSync(join(folder, "package.json"), '{"type":"module"}');
  // Under `npm test`, this would point npm back at the checkout.
  const env = { ...process.env, npm_config_local_prefix: undefined };
  function runIn(cwd: string, command: string, ...args: string[]): string {
    const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env, encoding: "utf8" });
    // The compiler gives its errors on standard output.
    if (status !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${stdout}${stderr}`, { cause: error });
    return stdout.trim();
  }
  const run: App["run"] = (...words) => runIn(folder, ...words);
  return {
    folder,
    run,
    pack: (source) =>
      join(
        folder,
        runIn(source, "npm", "pack", "--loglevel=error", "--foreground-scripts=false", "--pack-destination", folder),
      ),
    install: (...packages) => void run("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...packages),
    remove: () => rmSync(folder, { recursive: true }),
  };
}
