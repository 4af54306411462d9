import { expect } from "@playwright/test";
import { absentGpu, anyTime, matmul, smallSizes, test } from "./workbench";

test("a study from another machine is measured again, and shows both", async ({ page, ui }) => {
  await ui.openKernel(matmul, ...smallSizes, "--target", "cpu");
  await ui.typeSteps("reorder k j");
  await expect(page.getByRole("treeitem")).toHaveText([anyTime, anyTime]);
  const study = await ui.studyFile();
  await ui.program.stop();
  ui.program.editStudy(study, "UPDATE settings SET device = 'Another machine'");

  await ui.open(study);
  await expect(ui.variant("reorder k j")).toContainText(/was .* on Another machine/);
  await ui.show("Machines");
  const table = page.getByRole("table", { name: "Times by machine" });
  await expect(table.getByRole("columnheader")).toHaveText(["Variant", /here/, /Another machine/]);
  const cells = table.getByRole("row", { name: /reorder k j/ }).getByRole("cell");
  await expect(cells).toHaveText(["not timed", anyTime]);
  await page.getByLabel("Machines").getByRole("button", { name: "Measure again" }).click();
  await expect(cells).toHaveText([anyTime, anyTime]);
});

test("a variant that takes too long says so, and can be given longer", async ({ ui }) => {
  await ui.openKernel(matmul, ...smallSizes, "--target", "cpu", "--threads", "1", "--trial-limit", "0.001s");
  await expect(ui.selected).toContainText("timed out");
  await expect(ui.result).toContainText("did not finish");
  await ui.button("Measure this again").click();
  await expect(ui.selected).toContainText("FLOP/s");
});

test("markup in comments, names and a study's rows stays text", async ({ page, ui }) => {
  const markup = `<img src=x class=injected><b class="injected">&amp;</b>`;
  await ui.openKernel(`# ${markup}\n${matmul}`, ...smallSizes, ...absentGpu);
  await expect(page.getByLabel("Mathematics")).toContainText(markup);
  await ui.typeSteps("split i 8");
  await ui.menu("More for this variant", "Name…");
  await page.getByLabel("Name of the variant").fill(markup);
  await page.keyboard.press("Enter");
  await expect(ui.selected).toContainText(markup);
  await expect(ui.selected).toContainText("checked");

  const study = await ui.studyFile();
  await ui.program.stop();
  ui.program.editStudy(
    study,
    `UPDATE settings SET device = '${markup}'; UPDATE variants SET proposer = '${markup}' WHERE id = 2`,
  );
  await page.goto(`${await ui.program.serve(study, ...smallSizes, ...absentGpu)}#2`);
  await expect(ui.result).toContainText(`by ${markup}`);
  for (const tab of ["Tree", "Compare", "Machines"]) {
    await ui.show(tab);
    await expect(page.getByRole("main").getByText(markup).filter({ visible: true }).last()).toBeVisible();
    await expect(page.locator(".injected")).toHaveCount(0);
  }
  await expect(page.getByRole("columnheader").last()).toContainText(markup);
});
