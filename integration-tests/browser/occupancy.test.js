// Drives the occupancy page in Chromium. ACCELSCOPE names the command, and CHROMIUM the browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const SAMPLE = fileURLToPath(new URL("../../samples/kernels-gfx942.hsaco", import.meta.url));

test("the kernel table sorts, filters and opens, with no error and no request", async (context) => {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
  context.after(() => browser.close());
  const page = await browser.newPage();
  const troubles = [];
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(String(error)));
  page.on("request", (request) => troubles.push(request.url()));
  await page.setContent(execFileSync(process.env.ACCELSCOPE, ["occupancy", SAMPLE, "--format", "html"]).toString());

  const names = () => page.locator("#kernels > tbody:visible > tr > th > button").allTextContents();
  const button = (name) => page.getByRole("button", { name: new RegExp(name) });
  assert.deepEqual(await names(), ["transpose", "matmul", "mode", "saxpy", "reduce"]);

  // As text, 132 would come before 4.
  await button("VGPRs").click();
  assert.deepEqual(await names(), ["saxpy", "reduce", "transpose", "mode", "matmul"]);
  await button("VGPRs").click();
  assert.equal((await names())[0], "matmul");

  await page.fill("#filter", "gfx942 LDS");
  assert.deepEqual(await names(), ["transpose"]);
  await button("transpose").press("Enter");
  assert.deepEqual(await page.locator("svg.limits:visible text.name").allTextContents(), ["LDS"]);
  assert.deepEqual(troubles, []);
});
