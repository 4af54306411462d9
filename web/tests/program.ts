// The real program, in a folder and with a cache of its own.
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const repository = resolve(new URL("../..", import.meta.url).pathname);
const executable = resolve(process.env.TILEWRIGHT_PROGRAM ?? join(repository, "build/tilewright"));

export class Program {
  readonly folder = mkdtempSync(join(tmpdir(), "workbench-"));
  private readonly options = {
    cwd: this.folder,
    env: {
      PYTHONPATH: join(dirname(executable), "python"),
      ...process.env,
      XDG_CACHE_HOME: join(this.folder, "cache"),
    },
  };
  private server: ChildProcess | undefined;

  write(name: string, text: string): string {
    writeFileSync(join(this.folder, name), text);
    return name;
  }

  /** Gives the address. With TILEWRIGHT_PAGE_FOLDER, the page is that folder's instead of the built-in one. */
  async serve(...words: string[]): Promise<string> {
    const page = process.env.TILEWRIGHT_PAGE_FOLDER;
    const command = ["ui", "--no-browser", "--until-stdin-closes", ...words];
    if (!words.includes("--trial-limit")) command.push("--trial-limit", "60s");
    if (page) command.push("--page", resolve(page));
    const server = spawn(executable, command, { ...this.options, stdio: ["pipe", "pipe", "inherit"] });
    this.server = server;
    for await (const line of createInterface(server.stdout)) {
      const address = /http:\/\/127\.0\.0\.1:\S+/.exec(line);
      if (address) return address[0];
    }
    throw new Error("the server ended without an address");
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (this.server?.kill(signal)) await once(this.server, "exit");
    this.server = undefined;
  }

  run(...words: string[]): string {
    return this.runOther(executable, ...words);
  }

  runOther(file: string, ...words: string[]): string {
    return execFileSync(file, words, { ...this.options, encoding: "utf8" });
  }

  python(...words: string[]): string {
    return this.runOther(process.env.PYTHON ?? join(repository, ".venv/bin/python"), ...words);
  }

  editStudy(study: string, sql: string): void {
    const script =
      "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(open(sys.argv[2]).read())";
    this.python("-c", script, study, this.write("edit.sql", sql));
  }

  async dispose(): Promise<void> {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
