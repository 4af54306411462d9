import { expect } from "@playwright/test";
import { absentGpu, matmul, smallSizes, test } from "./workbench";

test("fold, name, hide, delete and undo, by keyboard alone", async ({ page, ui }) => {
  const { keyboard } = page;
  const items = page.getByRole("treeitem");
  await ui.openKernel(matmul, ...smallSizes, ...absentGpu);

  await keyboard.press("l");
  await expect(ui.loops).toBeFocused();
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await expect(ui.steps).toContainText("Loop i");
  await expect(ui.steps.locator("[data-best]").first()).toBeFocused();
  await keyboard.press("Escape");
  await expect(ui.loops).toBeFocused();

  await keyboard.press("/");
  await expect(ui.stepInput).toBeFocused();
  await keyboard.insertText("parallel k");
  await expect(page.getByRole("alert")).toContainText("both update c");
  await keyboard.press("Control+a");
  await keyboard.insertText("split i 8; split j 4; split k 2");
  await keyboard.press("Enter");
  await expect(items).toHaveCount(4);
  await keyboard.press("Escape");

  await keyboard.press("f");
  await expect(items).toHaveText([/As written/, /3 steps/]);
  await keyboard.press("f");
  await expect(items).toHaveCount(4);

  await keyboard.press("v");
  await expect(ui.tree).toBeFocused();
  await keyboard.press("ArrowUp");
  await expect(ui.loops).toContainText("for k in");
  await keyboard.press("n");
  await expect(page.getByLabel("Name of the variant")).toBeFocused();
  await keyboard.insertText("tiles");
  await keyboard.press("Enter");
  await expect(ui.selected).toContainText("tiles");

  await keyboard.press("Delete");
  await expect(items).toHaveCount(2);
  await expect(ui.selected).toContainText("split i 8");
  await keyboard.press("Control+z");
  await expect(items).toHaveCount(4);
  await expect(ui.selected).toContainText("tiles");

  await keyboard.press("h");
  await expect(page.getByTestId("variant-count")).toHaveText("2 of 4");
  await page.reload();
  await expect(items).toHaveCount(2);
  await ui.menu("What the tree shows", "Hidden branches");
  await expect(items).toHaveText([/As written/, /split i 8/, /tiles/, /split k 2/]);
});

test("Auto's chain for an example can be read, and branched from", async ({ page, ui }) => {
  await ui.open();
  await page.getByLabel("Target", { exact: true }).selectOption("cuda:sm_80");
  await ui.button(/^Matrix product/).click();
  await ui.button("Open in the workbench").click();
  await ui.button("Auto").click();
  await expect(ui.source).toContainText("__global__");
  await expect(ui.loops).toContainText("grid");

  await ui.show("Steps");
  const steps = page.getByLabel("Steps of the variant").getByRole("listitem");
  await expect(steps.nth(5)).toBeVisible();
  await expect(steps.first().locator(".reason")).toHaveText(/^[A-Z].*\.$/s);
  await expect(page.getByTestId("variant-count")).toHaveText(String((await steps.count()) + 1));

  await ui.button("Fit the tree").click();
  await expect(page.getByRole("treeitem")).toHaveCount(0); // too small to read, so only blocks are drawn
  await steps.first().getByRole("button").click();
  await expect(steps).toHaveCount(1);
  await ui.tree.hover();
  for (let turn = 0; turn < 5; turn++) await ui.button("Zoom in").click();
  await ui.typeSteps("unroll k 2");
  await expect(ui.selected).toHaveAttribute("aria-level", "3");

  const before = await ui.selected.boundingBox();
  await ui.selected.hover();
  await page.mouse.down();
  await page.mouse.move((before?.x ?? 0) + (before?.width ?? 0) / 2 - 40, (before?.y ?? 0) + 200, {
    steps: 3,
  });
  await page.mouse.up();
  await expect
    .poll(async () => (await ui.selected.boundingBox())?.x)
    .toBeCloseTo((before?.x ?? 0) - 40, -0.5);
});
