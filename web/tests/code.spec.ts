import { expect } from "@playwright/test";
import { absentGpu, matmul, smallSizes, test } from "./workbench";

test("the suggestions alone lead to a tile of vectors in registers", async ({ page, ui }) => {
  await ui.openKernel(
    matmul,
    "-D",
    "m=192",
    "-D",
    "n=192",
    "-D",
    "l=192",
    "--target",
    "cpu",
    "--threads",
    "1",
  );
  const suggestions = page.getByLabel("Suggested steps");
  const next = suggestions.getByRole("button").filter({ hasNotText: "Follow the recipe" }).first();
  for (let taken = 0; ; taken++) {
    await expect(suggestions).toHaveAttribute("aria-busy", "false");
    if (!(await next.locator("code").innerText())) break;
    expect(taken).toBeLessThan(20);
    const before = await ui.selected.getAttribute("id");
    await next.click();
    await expect(ui.selected).not.toHaveAttribute("id", before ?? "");
  }
  await ui.show("Loops");
  await expect(ui.loops).toContainText(/@register.*@unroll.*@vector/);
  await suggestions.getByRole("button", { name: /^Tune from here/ }).click();
  await expect(ui.button(/^Start from #/)).toBeFocused();
});

test("a warp's accesses are drawn: strided, coalesced and conflicting", async ({ page, ui }) => {
  const card = page.getByRole("tooltip");
  const figure = (label: string) => card.locator("dl > div").filter({ hasText: label }).locator("dd");
  await ui.openKernel("domain {[i,j]: 0<=i,j<n}\nb[j,i] = a[i,j]\n", "-D", "n=256", "--target", "cuda:sm_80");
  await ui.typeSteps("split i 32; split j 32; reorder i0 j0 j1 i1; grid i0 j0");
  await ui.typeSteps("bind j1 i1");

  // 32 lanes of 4 bytes fill 4 sectors of 32 bytes, or take one each if they are a row apart.
  await ui.place("read a").hover();
  await expect(figure("stride")).toHaveText("256");
  await expect(figure("sectors")).toHaveText("32 best 4");
  await expect(card.locator(".insight-sector")).toHaveCount(32);
  await ui.place("write b").hover();
  await expect(figure("sectors")).toHaveText("4");
  await expect(card.locator(".insight-sector")).toHaveCount(4);

  // A column of 32 x 32 words lies in one bank.
  await ui.typeSteps("stage a at j0 as tile shared");
  await ui.place("read tile").hover();
  await expect(card).toContainText("32-way bank conflict");
  await expect(card.locator(".is-crowded")).toHaveText(["0"]);
  await expect(page.getByRole("row", { name: /^Shared memory per block/ })).toContainText("4.00 KiB");
});

test("a click opens the steps though the line is drawn anew in its midst, and a drag does not", async ({
  page,
  ui,
}) => {
  await ui.openKernel(matmul, ...smallSizes, ...absentGpu);
  const loop = ui.place("loop j");
  await loop.hover({ position: { x: 4, y: 6 } });
  await page.mouse.down();
  await loop.hover({ position: { x: 60, y: 6 } });
  await page.mouse.up();
  expect(await page.evaluate(() => getSelection()?.toString())).toContain("j in");
  await expect(ui.steps).toBeHidden();

  await ui.place("loop i").hover();
  await page.mouse.down();
  await ui.place("loop i").evaluate((element) => element.replaceWith(element.cloneNode(true)));
  await page.mouse.up();
  await expect(ui.steps).toContainText("Loop i");
});

test("Enter opens the steps of a place that has been scrolled away", async ({ page, ui }) => {
  const statements = Array.from({ length: 300 }, (_, index) => `y${index}[i] = x[i]`);
  await ui.openKernel(`domain {[i]: 0<=i<64}\n${statements.join("\n")}\n`, ...absentGpu);
  await ui.loops.focus();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await ui.loops.evaluate((element) => element.parentElement?.scrollTo(0, 1e6));
  await expect(ui.place("write y1")).toBeHidden();
  await page.keyboard.press("Enter");
  await expect(ui.steps).toContainText("Write to y1");
});
