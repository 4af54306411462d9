// npm run bench: how quickly the page answers, timed inside the browser.
import { join } from "node:path";
import { expect, type Locator, type Page } from "@playwright/test";
import { repository } from "../tests/program";
import { matmul, smallSizes, test } from "../tests/workbench";

function report(name: string, samples: number[]): void {
  const sorted = [...samples].sort((a, b) => a - b);
  const at = (share: number) => sorted[Math.floor(share * (sorted.length - 1))]?.toFixed(1) ?? "";
  console.log(`${name}: median ${at(0.5)} ms, 95% ${at(0.95)} ms, worst ${at(1)} ms, of ${samples.length}`);
}

/** From the release of the button until the frame that shows `selector` has been drawn. */
async function timeClick(page: Page, target: Locator, selector: string): Promise<number> {
  await target.scrollIntoViewIfNeeded();
  const timing = await page.evaluateHandle((selector) => {
    let start = 0;
    addEventListener("pointerup", ({ timeStamp }) => (start = timeStamp), { once: true, capture: true });
    const done = new Promise<number>((resolve) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
      });
      observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    });
    return { done };
  }, selector);
  await target.click();
  return timing.evaluate(({ done }) => done);
}

const examples = {
  matmul: { cpu: "m=512 n=512 l=512", "cuda:sm_90a": "m=2048 n=2048 l=2048" },
  attention: { cpu: "B=1 H=4 N=512 M=512 D=64", "cuda:sm_90a": "B=2 H=16 N=1024 M=1024 D=64" },
};

for (const [example, settings] of Object.entries(examples)) {
  for (const [target, sizes] of Object.entries(settings)) {
    test(`click to source: ${example}, ${target}`, async ({ page, ui }) => {
      const numbers = sizes.split(" ").flatMap((size) => ["-D", size]);
      await ui.open(join(repository, "examples", `${example}.tw`), "--target", target, ...numbers);
      await expect(ui.source).toBeVisible();
      const suggestions = page.getByLabel("Suggested steps");
      const next = suggestions.getByRole("button", { name: /^Follow the recipe/ });
      const loop = ui.loops.locator(".place.loop").first();
      const choice = ui.steps
        .locator(".offer:not([aria-label^=Follow]) .choice[aria-disabled=false]")
        .first();

      // All the way along the recipe, with variants being checked and timed meanwhile.
      const [menus, steps, parts]: [number[], number[], number[]] = [[], [], []];
      for (;;) {
        await expect(suggestions).toHaveAttribute("aria-busy", "false");
        const address = page.url();
        const here = `[data-variant="${new URL(address).hash.slice(1)}"]`;
        const elsewhere = `.loops .listing:not(${here})`; // the source comes in the same frame
        const isLast = !(await next.isVisible());

        menus.push(await timeClick(page, loop, ".step-menu .choice"));
        steps.push(await timeClick(page, choice, elsewhere));
        if (isLast) break;
        await page.goto(address);
        await expect(page.locator(`.loops .listing${here}`)).toBeVisible();
        await expect(suggestions).toHaveAttribute("aria-busy", "false");
        parts.push(await timeClick(page, next, elsewhere));
      }
      report(`${example}, ${target}: a loop's menu`, menus);
      report(`${example}, ${target}: a step's source`, steps);
      report(`${example}, ${target}: a whole part of the recipe`, parts);
    });
  }
}

/** Like a tuner's: a few dozen good variants have most of the children. The times are made up. */
function rowsOfATree(count: number): string {
  const rows = Array.from({ length: count - 1 }, (_, index) => {
    const id = index + 2;
    const parent = id % 7 ? 1 + ((id * 7919) % Math.ceil(id / 40)) : id - 1;
    const seconds = 1e-5 * (1 + ((id * 31) % 97) / 10);
    return `INSERT INTO variants (id, parent, proposer, schedule, source, knobs, content)
              VALUES (${id}, ${parent}, 'search', 'split i ${id}', '', '', '${id}');
            INSERT INTO trials (variant, setting, outcome, reason, code, seconds, samples, rival_samples, final, rank)
              VALUES (${id}, 1, 'right', '', '${id}', ${seconds}, '[${seconds}]', '[]', 0, 0);`;
  });
  return `BEGIN; ${rows.join("\n")} COMMIT;`;
}

/** The times between frames, with one event of the mouse in each. */
function timeFrames(tree: Locator, gesture: "pan" | "zoom"): Promise<number[]> {
  return tree.evaluate(async (element, gesture) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const at = (offset: number) => ({
      clientX: x + width / 2 + offset,
      clientY: y + height / 2 + offset / 3,
      view: window,
      bubbles: true,
    });
    const frame = () => new Promise<number>(requestAnimationFrame);
    const times = [];
    if (gesture === "pan") element.dispatchEvent(new MouseEvent("mousedown", at(0)));
    for (let step = 0, last = await frame(); step < 120; step++) {
      if (gesture === "pan")
        element.dispatchEvent(new MouseEvent("mousemove", at(-400 * Math.sin((step * Math.PI) / 60))));
      else element.dispatchEvent(new WheelEvent("wheel", { ...at(0), deltaY: step < 60 ? 45 : -45 }));
      const now = await frame();
      times.push(now - last);
      last = now;
    }
    element.dispatchEvent(new MouseEvent("mouseup", at(0)));
    return times;
  }, gesture);
}

test("frames with 2,000 variants", async ({ page, ui }) => {
  await ui.openKernel(matmul, ...smallSizes, "--target", "cpu");
  await expect(ui.selected).toContainText("FLOP/s");
  const study = await ui.studyFile();
  await ui.program.stop();
  ui.program.editStudy(study, rowsOfATree(2000));

  const address = await ui.program.serve(study);
  const start = performance.now();
  await page.goto(`${address}#1000`);
  await expect(page.getByTestId("variant-count")).toHaveText("2,000");
  report("2,000 variants: loading the page", [performance.now() - start]);
  await ui.show("Tree");
  await expect(page.getByRole("heading", { name: "Roofline" })).toBeVisible();

  report("2,000 variants: a frame, panning", await timeFrames(ui.tree, "pan"));
  report("2,000 variants: a frame, zooming", await timeFrames(ui.tree, "zoom"));
  await ui.button("Fit the tree").click();
  report("2,000 variants: a frame, panning with all in view", await timeFrames(ui.tree, "pan"));
});
