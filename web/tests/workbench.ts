// What a person does on the page. Every test also fails on a fault in the page or a request to another host.
import { join } from "node:path";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Program } from "./program";

export const matmul = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*b[k,j])\n";
export const smallSizes = ["-D", "m=64", "-D", "n=64", "-D", "l=64"];
/** Nothing runs for this target, which keeps a test quick. */
export const absentGpu = ["--target", "hip:gfx942"];
export const anyTime = /\d (ns|µs|ms|s)/;

export class Workbench {
  readonly loops: Locator;
  readonly source: Locator;
  readonly steps: Locator;
  readonly stepInput: Locator;
  readonly tree: Locator;
  readonly selected: Locator;
  readonly result: Locator;

  constructor(
    readonly page: Page,
    readonly program: Program,
  ) {
    this.loops = page.getByLabel("Loop tree", { exact: true });
    this.source = page.getByLabel("Generated source");
    this.steps = page.getByRole("dialog", { name: "Steps" });
    this.stepInput = page.getByLabel("Steps to add");
    this.tree = page.getByRole("tree");
    this.selected = page.getByRole("treeitem", { selected: true });
    this.result = page.getByRole("region", { name: "Result" });
  }

  async open(...words: string[]): Promise<void> {
    await this.page.goto(await this.program.serve(...words));
  }

  async openKernel(text: string, ...words: string[]): Promise<void> {
    await this.open(this.program.write("kernel.tw", text), ...words);
    await expect(this.loops).toBeVisible();
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** `name` is "loop i", "read a" or "write c". */
  place(name: string, listing = this.loops): Locator {
    return listing.getByRole("button", { name, exact: true }).first();
  }

  choice(steps: string): Locator {
    return this.steps.locator(`[data-steps^="${steps}"]`).first();
  }

  variant(edge: string): Locator {
    return this.page.getByRole("treeitem").filter({ has: this.page.getByText(edge, { exact: true }) });
  }

  async clickStep(place: Locator, steps: string): Promise<void> {
    await place.click();
    await this.choice(steps).click();
    await expect(this.selected).toContainText(steps);
  }

  async typeSteps(steps: string): Promise<void> {
    await this.stepInput.fill(steps);
    await this.button("Apply").click();
    await expect(this.selected).toContainText(steps.split("; ").at(-1) ?? "");
    await expect(this.button("Apply")).toBeDisabled();
  }

  async show(tab: string | RegExp): Promise<void> {
    await this.page.getByRole("tab", { name: tab }).first().click();
  }

  async menu(button: string, item: string): Promise<void> {
    await this.button(button).click();
    await this.page.getByRole("menu").getByText(item).click();
  }

  /** Gives the name of the file, in the program's folder. */
  async export(item: string): Promise<string> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.menu("Export", item)]);
    await download.saveAs(join(this.program.folder, download.suggestedFilename()));
    return download.suggestedFilename();
  }

  async studyFile(): Promise<string> {
    const reply = await this.page.request.get(new URL("api/changes", this.page.url()).href);
    return ((await reply.json()) as { bench: { study_file: string } }).bench.study_file;
  }
}

export const test = base.extend<{ ui: Workbench }>({
  ui: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      const isRequest = message.text().startsWith("Failed to load resource");
      if (message.type() === "error" && !isRequest) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).hostname !== "127.0.0.1") faults.push(`a request for ${request.url()}`);
    });
    const program = new Program();
    await use(new Workbench(page, program));
    await program.dispose();
    expect(faults).toEqual([]);
  },
});
