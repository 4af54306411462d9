import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { anyTime, test } from "./workbench";

test("from an empty form to an exported fast kernel", async ({ page, ui }) => {
  const { program } = ui;
  const mathematics = page.getByLabel("Mathematics");
  const count = page.getByTestId("variant-count");

  await test.step("define a product, with a mistake on the way", async () => {
    await ui.open("--target", "cpu", "--threads", "1");
    await page.getByLabel("Domain", { exact: true }).fill("{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}");
    await page.getByLabel("Instructions", { exact: true }).fill("c[i,j] = summ(k, a[i,k]*b[k,j])");
    const field = page.getByRole("group", { name: "Instructions field" });
    await expect(field.getByRole("alert")).toContainText("summ");
    await expect(field.locator(".cm-lintRange-error")).toHaveText("summ");

    await page.getByLabel("Instructions", { exact: true }).fill("c[i,j] = sum(k, a[i,k]*b[k,j])");
    for (const size of ["m", "n", "l"]) await page.getByLabel(size, { exact: true }).fill("96");
    await expect(page.getByLabel("Arrays")).toContainText("c: f32[m, n]");
    await expect(field.getByRole("alert")).toHaveCount(0);
    await page.getByLabel("Target", { exact: true }).selectOption({ index: 0 });
    await ui.button("Open in the workbench").click();
    await expect(mathematics).toContainText("c[i,j] = sum(k, a[i,k]*b[k,j])");
  });
  const asWritten = await mathematics.innerText();

  await test.step("hover over an access", async () => {
    await ui.place("read b").hover();
    await expect(page.getByRole("tooltip")).toContainText(/stride/i);
    await expect(page.getByRole("tooltip")).toContainText("96");
    await expect(page.getByRole("tooltip").locator("svg").first()).toBeVisible();
  });

  await test.step("an illegal step is greyed out, with its reason", async () => {
    await ui.place("loop k").click();
    const illegal = ui.choice("vectorize k");
    await expect(illegal).toBeDisabled();
    await illegal.click({ force: true });
    await expect(ui.steps).toContainText(/Not legal: iterations k=\d+ and k=\d+ both update c/);
    await page.keyboard.press("Escape");
    await expect(count).toHaveText("1");
  });

  await test.step("split, reorder and vectorise by clicking", async () => {
    await ui.clickStep(ui.place("loop j"), "split j 32");
    await expect(ui.place("loop j1", ui.source)).toBeVisible();
    await ui.clickStep(ui.place("loop k", ui.source), "reorder k j1");
    await expect(ui.loops).toContainText(/for k\b.*for j1\b/);
    await ui.clickStep(ui.place("loop j1"), "vectorize j1");
    await expect(ui.loops.locator(".fresh")).toHaveText([/for j1 .*@vector/]);
    await expect(ui.selected).toContainText("FLOP/s");
    await expect(ui.result).toContainText("the kernel as written");
    expect(await mathematics.innerText()).toBe(asWritten);
  });

  await test.step("branch, and compare the branches", async () => {
    await page.keyboard.press("c");
    await ui.variant("split j 32").click();
    await ui.typeSteps("unroll j1 4");
    await expect(ui.selected).toHaveAttribute("aria-level", "3");
    await ui.selected.click({ modifiers: ["Shift"] });
    await ui.show(/Compare/);
    const table = page.getByRole("table", { name: "Compared variants" });
    await expect(table.getByRole("columnheader")).toHaveText([/#4.*vectorize j1/, /#5.*unroll j1 4/]);
    await expect(table.getByRole("row", { name: /^Time/ }).getByRole("cell")).toHaveText([anyTime, anyTime]);
    const changedLines = (side: string) => page.getByLabel(side, { exact: true }).locator(".cm-changedLine");
    await expect(changedLines("Before")).toContainText(["_broadcast("]);
    await expect(changedLines("After")).toContainText(["j1 < 32"]);
    await expect(mathematics).toBeVisible();
    await ui.show("Code");
  });

  await test.step("tune from a variant, and stop", async () => {
    await ui.variant("reorder k j1").click();
    await ui.button("Tune").click();
    await page.getByLabel("Seconds").fill("600");
    await ui.button("Start from #3").click();
    await expect(page.getByRole("img", { name: "Best time so far" }).locator("circle").nth(2)).toBeAttached();
    await ui.button("Stop").click();
    await expect(page.getByLabel("Progress").getByRole("status")).toHaveText("Stopped");
    expect(Number(await count.innerText())).toBeGreaterThan(5);
  });

  await test.step("kill the server; a new one has the same tree", async () => {
    const [study, before] = [await ui.studyFile(), await count.innerText()];
    await program.stop("SIGKILL");
    await expect(page.getByRole("alert")).toContainText("does not answer");
    await page.goto(`${await program.serve(study)}#4`);
    await page.reload();
    await expect(count).toHaveText(before);
    await expect(ui.selected).toContainText(/vectorize j1.*FLOP\/s/);
    await expect(ui.loops).toContainText("@vector");
  });

  await test.step("export it, and run each export", async () => {
    const schedule = await ui.export("Schedule");
    expect(readFileSync(join(program.folder, schedule), "utf8")).toMatch(
      /split j 32\nreorder k j1\nvectorize j1/,
    );
    const kernel = program.write("product.tw", await mathematics.innerText());
    const sizes = ["-D", "m=96", "-D", "n=96", "-D", "l=96"];
    expect(
      program.run("plan", kernel, "--target", "cpu", "--schedule", schedule, "--tree", ...sizes),
    ).toContain("@vector");

    const source = await ui.export("C source");
    program.runOther("cc", "-O1", "-march=native", "-shared", "-fPIC", source, "-o", "kernel.so");
    const call = `
import ctypes, numpy as np
a, b, c = np.random.default_rng(0).integers(-4, 4, (3, 96, 96)).astype(np.float32)
ctypes.CDLL("./kernel.so").kernel(*(ctypes.c_void_p(array.ctypes.data) for array in (a, b, c)))
print(np.array_equal(c, a @ b))`;
    expect(program.python("-c", call)).toBe("True\n");

    const script = await ui.export("Python script");
    const rebuild = `
import runpy, numpy as np
variant = runpy.run_path("${script}", run_name="__main__")["variant"]
a, b, c = np.random.default_rng(0).integers(-4, 4, (3, 96, 96)).astype(np.float32)
variant.compile(target="cpu")(a=a, b=b, c=c)
print(variant.source(target="cpu"), np.array_equal(c, a @ b))`;
    expect(program.python("-c", rebuild)).toMatch(/_broadcast\(.* True\n$/s);
  });
});
