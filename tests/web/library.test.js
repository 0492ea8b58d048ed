// The library in a browser, through harness/lib.rs and the embedding example.

import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertRanOnGpu, openPage, ROOT, takeScreenshot, waitUntil } from "./browser.js";

async function openHarness(testContext, options) {
  const page = await openPage(testContext, "/web-harness/", options);
  await page.evaluate(async () => {
    window.harness = await import("./infinity_web_harness.js");
    await window.harness.default();
  });
  return page;
}

test("every scene to 1e1086 is accurate on the GPU", async (testContext) => {
  const page = await openHarness(testContext);
  await page.evaluate(async () => void (window.renderer = await window.harness.GpuRenderer.open()));
  const names = (await readdir(join(ROOT, "scenes"))).map((file) => basename(file, ".toml"));
  assert.ok(names.length >= 23);
  for (const name of names.filter((name) => name !== "deep-e8000")) {
    const paths = [`scenes/${name}.toml`, `tests/truth/${name}.csv`];
    const texts = await Promise.all(paths.map((path) => readFile(join(ROOT, path), "utf8")));
    const [report, turnCount, longTasks] = await page.evaluate(async ([scene, truth]) => {
      let turnCount = 0;
      const timer = setInterval(() => turnCount++);
      window.longTasks.length = 0;
      const report = await window.renderer.check_scene(scene, truth);
      clearInterval(timer);
      return [report, turnCount, window.longTasks];
    }, texts);
    testContext.diagnostic(`${name}: ${report}; ${turnCount} event loop turns, tasks over 50 ms: [${longTasks}]`);
    assert.match(report, /^pass/, name);
  }
  await assertRanOnGpu(page);
});

test("the self-test runs", async (testContext) => {
  const page = await openHarness(testContext);
  const bits = await page.evaluate(async () => [...(await window.harness.run_self_tests())]);
  assert.ok(bits.length === 1 && bits[0] >= 88, `${bits}`);
});

test("a blocking call returns, with an error if it needs the GPU", async (testContext) => {
  const page = await openHarness(testContext);
  const outcomes = await page.evaluate(async () => (await window.harness.GpuRenderer.open()).make_blocking_calls());
  assert.deepEqual(outcomes.slice(0, 2), ["ok", "ok"]);
  outcomes.slice(2).forEach((outcome) => assert.match(outcome, /await its async form/));
});

test("a destroyed device is reported, and the CPU takes over", async (testContext) => {
  const page = await openHarness(testContext);
  assert.match(await page.evaluate(() => window.harness.render_on_failing_device(true)), /lost/);
});

test("a shader that does not compile is reported, and the CPU takes over", async (testContext) => {
  const initScript = () => {
    const create = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (descriptor) {
      return create.call(this, { ...descriptor, code: `${descriptor.code} const broken = undefined_name;` });
    };
  };
  const page = await openHarness(testContext, { initScript });
  assert.match(await page.evaluate(() => window.harness.render_on_failing_device(false)), /undefined_name/);
});

test("the example draws, and is under 1 MB gzipped", async (testContext) => {
  const page = await openPage(testContext, "/web/example/");
  await page.waitForFunction(() => window.dispatchCount > 0);
  await waitUntil(async () => new Set((await takeScreenshot(page.locator("canvas"))).data).size > 200);
  await assertRanOnGpu(page);
  const size = gzipSync(await readFile(join(ROOT, "target/web/example/infinity_web_example_bg.wasm"))).length;
  testContext.diagnostic(`${size} bytes gzipped`);
  assert.ok(size < 1e6, `${size} bytes`);
});
