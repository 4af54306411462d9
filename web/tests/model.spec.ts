import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "@playwright/test";
import { anyTime, matmul, smallSizes, test } from "./workbench";

test("a model's proposal joins the tree", async ({ page, ui }) => {
  // A scripted stand-in, which shows that the page reaches a model's server and nothing about any model.
  const content = JSON.stringify({ steps: ["split i 7"] });
  const model = createServer((request, response) => {
    request.resume();
    response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: "stop" }] }));
  });
  await once(model.listen(0, "127.0.0.1").unref(), "listening");

  await ui.openKernel(matmul, ...smallSizes, "--target", "cpu", "--threads", "1");
  await ui.button("Tune").click();
  await page.getByLabel("Strategy").selectOption("plain");
  await page.getByLabel("Model", { exact: true }).fill("scripted");
  await page.getByLabel("Endpoint").fill(`http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`);
  await ui.button(/^Start from/).click();

  await expect(ui.variant("split i 7")).toContainText(anyTime);
  await ui.variant("split i 7").click();
  await ui.show("Statistics");
  await expect(ui.result).toContainText("by model:scripted");
  model.close();
});
