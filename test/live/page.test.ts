import { existsSync, statSync } from "node:fs"
import { delimiter, join } from "node:path"
import { pathToFileURL } from "node:url"
import { chromium } from "playwright-core"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { bundleOf, project } from "../audit/support.ts"

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync)

describe.skipIf(!executablePath && !process.env.CI)("the page in Chromium", () => {
  let browser
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath })
  }, 60_000)
  afterAll(() => browser?.close())

  async function open({ run, worktree }, ...flags) {
    await run(["audit", "--records-only", "--html", "audit.html", ...flags])
    const file = join(worktree, "audit.html")
    const page = await browser.newPage({ offline: true })
    const trouble = []
    page.on("console", (message) => trouble.push(message.text()))
    page.on("pageerror", (error) => trouble.push(error.message))
    page.on("request", (request) => request.isNavigationRequest() || trouble.push(request.url()))
    await page.goto(pathToFileURL(file).href)
    return { page, trouble, bytes: statSync(file).size }
  }

  test("it gives the verdict, the breaks and each call's trace, by keyboard and in both schemes", async () => {
    const here = project()
    const { step } = here.session()
    await step({ bundle: bundleOf({ "tabs.md": "Use tabs." }, { "sql.md": "paths: none matches *.sql" }) })
    await step({ edit: (text) => text.replace("Run the tests.", "") })
    await here.session("ses_b", "ses_a").step({ agent: "explore" })
    const { page, trouble } = await open(here)
    expect(await page.innerText("header")).toMatch(/FAIL 3 calls: 2 delivered, 1 altered.*Not seen.*not qualified/s)
    expect(await page.innerText("#faults")).toContain("Lost: tests.md")
    expect(await page.innerText("#breaks")).toContain("Waybill's block")
    expect(await page.innerText(".plot")).toContain("↳ explore")

    for (const key of ["Tab", "Tab", "End", "ArrowLeft"]) await page.keyboard.press(key)
    expect(await page.innerText("#readout")).toMatch(/^Call 2 .* altered/)
    await page.keyboard.press("Enter")
    expect(await page.innerText("#call-1 table")).toMatch(/tests.md\s+lost.*tabs.md\s+included/s)
    for (const key of ["Shift+Tab", "Enter"]) await page.keyboard.press(key)
    expect(await page.innerText("#call-0 table")).toMatch(/sql.md\s+out of scope\s+no touched file matches/)
    await page.check("#troubled")
    expect(await page.locator(".call:visible").count()).toBe(1)

    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor")
    const light = await background()
    await page.emulateMedia({ colorScheme: "dark" })
    expect(await background()).not.toBe(light)
    expect(trouble).toEqual([])
  })

  test("markup in names and text stays text", async () => {
    const here = project()
    const markup = `"'></template></pre></script><img src=x onerror=alert(1)>\u001b[2J`
    const { step } = here.session()
    const given = { agent: markup, model: markup, history: [["user", markup]] }
    await step({ ...given, bundle: bundleOf({ [markup]: markup }, { "b.md": markup }) })
    await step({ ...given, edit: (text) => markup + text.replace("Use tabs.", markup) })
    const { page, trouble } = await open(here, "--with-text")
    await page.click("#call-0 > summary")
    const shown = markup.replace("\u001b", "\\u{1b}")
    expect(await page.innerText("#call-0 td")).toBe(shown)
    expect(await page.locator("#call-0 pre").last().textContent()).toBe(shown)
    expect([await page.locator("img").count(), await page.locator("script").count(), trouble]).toEqual([0, 1, []])
  })

  test("2,000 calls and 500 rule files add up, and do not multiply", async () => {
    const here = project()
    const { step } = here.session()
    const names = Array.from({ length: 500 }, (_, at) => `.waybill/context/rule-${at}.md`)
    const bundleWith = (admitted) =>
      bundleOf(
        Object.fromEntries(names.slice(0, admitted).map((name) => [name, "A rule."])),
        Object.fromEntries(names.slice(admitted).map((name) => [name, "paths: none"])),
      )
    for (let admitted = 1; admitted <= 100; admitted++) {
      const bundle = bundleWith(admitted)
      for (let n = 0; n < 20; n++) await step({ bundle })
    }
    const { page, trouble, bytes } = await open(here)
    expect(bytes).toBeLessThan(3e6)
    await page.focus("#cursor")
    for (const key of ["End", "Enter"]) await page.keyboard.press(key)
    const rows = (selector) => page.locator(`#call-1999 ${selector}`).count()
    expect([await rows("td.badge"), await rows("td.pass"), trouble]).toEqual([500, 100, []])
  })
})
