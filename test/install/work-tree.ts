import { spawnSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A user's shell has none of what `npm run` and git's hooks add, this project's tools included. */
const USER_ENVIRONMENT = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|GIT_|NODE_ENV$|INIT_CWD$)/.test(name)),
  ),
  PATH: process.env.PATH?.replace(/[^:]*node_modules[^:]*:/g, ""),
  npm_config_prefer_offline: "true",
};

export const attempt = (cwd: string, program: string, ...args: string[]) =>
  spawnSync(program, args, { cwd, env: USER_ENVIRONMENT, encoding: "utf8", timeout: 600_000 });

/** A program's stdout. It throws if the program is missing or fails. */
export function run(cwd: string, program: string, ...args: string[]): string {
  const { error, status, stdout, stderr } = attempt(cwd, program, ...args);
  if (status === 0) return stdout;
  throw new Error(`${program} ${args.join(" ")} failed:\n${error?.message ?? stderr + stdout}`);
}

/** Makes `folder` a repository of the work tree as it stands, less what git ignores. */
export function commitWorkTreeTo(folder: string): void {
  const files = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0")) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  }
  const settings = ["user.name=test", "user.email=test@example.org", "commit.gpgsign=false"];
  run(folder, "git", "init");
  run(folder, "git", "add", ".");
  run(folder, "git", ...settings.flatMap((each) => ["-c", each]), "commit", "-m", "Snapshot");
}
