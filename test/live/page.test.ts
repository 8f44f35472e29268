import { existsSync, readFileSync, statSync } from "node:fs"
import { delimiter, join } from "node:path"
import { pathToFileURL } from "node:url"
import { chromium } from "playwright-core"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { toPage } from "../../cli/experiment/page.ts"
import { BROKEN, COSTLY, LATE, longSession } from "../audit/long-session.ts"
import { bundleOf, project } from "../audit/support.ts"
import { report } from "../experiment/report-of.ts"
import { writeTree } from "../support/command.ts"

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
    await run(["audit", "--html", "audit.html", ...flags, ...(flags.includes("--from") ? [] : ["--records-only"])])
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
    expect(await page.innerText("header")).toMatch(/FAIL 3 calls: 2 delivered, 1 altered/)
    expect(await page.innerText("footer")).toMatch(/Not seen.*not qualified/s)
    expect(await page.innerText("#faults")).toContain("Lost: tests.md")
    expect(await page.innerText("#breaks")).toContain("Waybill's block")
    expect(await page.innerText(".plot")).toContain("↳ explore")

    await page.focus("#cursor")
    for (const key of ["End", "ArrowLeft"]) await page.keyboard.press(key)
    expect(await page.innerText("#readout")).toMatch(/^Session 1, call 2 .* altered/)
    await page.keyboard.press("Enter")
    expect(await page.innerText("#call-2 table")).toMatch(/tests.md\s+lost.*tabs.md\s+included/s)
    for (const key of ["Escape", "ArrowLeft", "Enter"]) await page.keyboard.press(key)
    expect(await page.innerText("#call-1 table")).toMatch(
      /sql.md\s+out of scope\s+no file that was read or written matches/,
    )
    await page.check("#troubled")
    expect(await page.locator(".call:visible").count()).toBe(1)

    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor")
    const light = await background()
    await page.emulateMedia({ colorScheme: "dark" })
    expect(await background()).not.toBe(light)
    expect(trouble).toEqual([])
  })

  /** What is wrong with the layout: whatever leaves the screen, a word that is broken, and a chart with no room. */
  const flaws = () => {
    const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility())
    const broken = shown("td, th, summary > span, .plot > span").flatMap((cell) => {
      const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT)
      const words = []
      for (let node = walker.nextNode(); node; node = walker.nextNode()) {
        // A path may break, where it is too long for a line.
        for (const { 0: word, index } of node.parentElement.closest(".name")
          ? []
          : node.data.matchAll(/[\w[\]]{2,14}/g)) {
          const range = new Range()
          range.setStart(node, index)
          range.setEnd(node, index + word.length)
          if (range.getClientRects().length > 1) words.push(word)
        }
      }
      return words
    })
    const outside = shown("main *:not(svg *)").filter((each) => each.getBoundingClientRect().right > innerWidth)
    const narrow = shown("svg").filter((each) => each.getBoundingClientRect().width < 200)
    return [...broken, ...[...outside, ...narrow].map((each) => each.outerHTML.slice(0, 80))]
  }

  async function expectWhole(page, name) {
    for (const width of [390, 1280]) {
      await page.setViewportSize({ width, height: 900 })
      if (process.env.WAYBILL_SCREENSHOTS)
        await page.screenshot({ path: join(process.env.WAYBILL_SCREENSHOTS, `${name}-${width}.png`), fullPage: true })
      expect(await page.evaluate(flaws), `at ${width} px`).toEqual([])
    }
  }

  test("350 calls and 12 sub-agents, in every format, are whole and can be followed at 390 and 1,280 px", async () => {
    const here = await longSession()
    const { page, trouble } = await open(here, "--all", "--with-text")
    expect(await page.innerText("header")).toMatch(/350 calls.*Cost: \$0\.70/s)
    expect(await page.locator("#mend a").allTextContents()).toMatchObject({ 0: BROKEN, 1: LATE, 2: COSTLY })
    expect(await page.innerText("#breaks")).toMatch(/\$0\.0\d+.*Session 1, call 71; general 1, call 5/s)
    expect(await page.innerText("h1")).toContain("348 delivered")
    expect(await page.innerText("#contracts")).toContain("outside writes: src/web/app.ts")
    expect(await page.innerText("main")).not.toMatch(/`|#full/)
    expect(await page.locator("#calls h3").first().textContent()).toMatch(
      /^Session 1 \d{4}-.* 130 calls · [\d,]+ tokens sent · \$0\.26/,
    )

    await page.click("#faults a >> text=call 9")
    expect(await page.innerText("#call-9")).toMatch(/^9\b.*rejected.*answered 400.*not read/s)
    expect(await page.locator("#call-9 .pass").count()).toBe(0)
    await page.goBack()
    expect(page.url()).toMatch(/audit\.html$/)
    await page.goto(`${page.url()}#call-6`)
    await expect
      .poll(() => page.innerText("#call-6"))
      .toMatch(/^6\b.*altered.*4,500 read from its cache.*style-3.mdc\s+lost/s)
    await expectWhole(page, "audit")

    await page.fill("#find", "payment-h")
    expect(await page.innerText("#rules")).toMatch(
      /whole in 90 calls · late for .*refund\.ts.*rules: absent.*charge\.ts/s,
    )
    expect([await page.locator(".rule[data-find]:visible").count(), trouble]).toEqual([1, []])

    await here.run(["prune", "--all"])
    const pruned = (await open(here, "--all")).page
    expect(await pruned.innerText("#timeline .legend")).toContain("the provider's count")
    expect(await pruned.innerText("main")).not.toMatch(/refund|app\.ts/)
  })

  test.each([390, 1280])(
    "at %i px, a rule opens to its story, a file to its rules, and a late write is marked",
    async (width) => {
      const here = await longSession()
      const { page, trouble } = await open(here, "--all", "--with-files")
      await page.setViewportSize({ width, height: 800 })
      expect(await page.innerText("#mend")).toMatch(
        /broken.*at line 3.*late.*refund\.ts.*costly.*9\d%.*never due.*no file/s,
      )
      expect(await page.content()).not.toContain("A line of a file")
      await page.click(`#mend a >> text=payment-handlers`)
      expect(await page.innerText(":target")).toMatch(
        /Session 1:.*It arrived in .*call 41.*changed without it in .*call 40/s,
      )
      await page.click(".file summary >> text=refund.ts")
      expect(await page.innerText(".file[open]")).toMatch(/absent.*payment-handlers/s)
      expect(await page.locator("#call-40 > summary .pass").count()).toBe(0)

      await page.focus("#cursor")
      await page.keyboard.press("End")
      const { y, height } = await page.locator("#readout").boundingBox()
      expect([y >= 0, y + height <= 800, await page.evaluate(flaws), trouble]).toEqual([true, true, [], []])
    },
  )

  test("a sub-agent is drawn under its own parent, also where sessions overlap", async () => {
    const here = project()
    await here.session("ses_a").step()
    await here.session("ses_b").step()
    await here.session("ses_c", "ses_a").step({ agent: "explore" })
    const { page } = await open(here, "--all")
    expect(await page.innerText(".plot")).toMatch(/Session 1.*↳ explore.*Session 2/s)
  })

  test("exports from several repositories give the same page", async () => {
    const here = await longSession()
    await here.run(["export", "--all", "--records-only", "--out", "a.jsonl"])
    const text = readFileSync(join(here.worktree, "a.jsonl"), "utf8")
    const other = text.replaceAll('"project"', '"https://example.com/team/storefront"').replaceAll("ses_", "ses_2")
    writeTree(here.worktree, { "b.jsonl": other })
    const { page, trouble } = await open(here, "--from", "a.jsonl", "b.jsonl")
    expect(await page.innerText("#repositories")).toMatch(/storefront\s+fail\s+14\s+350/)
    expect([await page.locator("#mend a >> text=migrations").count(), trouble]).toEqual([2, []])
    await expectWhole(page, "exports")
  })

  test("an experiment's page opens to each run, explains its intervals, names no folder, and is whole at both widths", async () => {
    const page = await browser.newPage({ offline: true })
    const all = (score) => Array(8).fill(score)
    const scores = {
      none: all(0),
      "without .cursor/rules/packages/storefront/payment-handlers.mdc": all(1),
      pooled: [null, ...all(1)],
      few: [1, 1, 1],
      control: all(0),
    }
    const suite = {
      model: "local/../private/models/m.gguf",
      tasks: [{ name: "t", checks: [{ run: "/home/someone/private/test.sh" }] }],
    }
    await page.setContent(toPage(report(scores, [], suite), ({ arm }) => `+written by ${arm}`))
    await page.click("#runs summary >> text=8 of 8 runs failed >> nth=0")
    await page.click(".run > summary")
    expect(await page.innerText(".run[open]")).toMatch(/0 of 1 checks.*failed.*test\.sh.*\+written by none/s)
    expect(await page.innerText("main")).toMatch(
      /undecided: under 6 pairs.*at least 6 pairs.*These are 96% intervals, since/s,
    )
    expect(await page.content()).not.toMatch(/private|someone/)
    await expectWhole(page, "experiment")
  })

  test("markup in names and text stays text", async () => {
    const here = project()
    const markup = `"'></template></pre></script><img src=x onerror=alert(1)>\u001b[2J`
    const { step } = here.session()
    const given = { agent: markup, model: markup, history: [["user", markup]] }
    await step({ ...given, bundle: bundleOf({ [markup]: markup }, { "b.md": markup }) })
    await step({ ...given, edit: (text) => markup + text.replace("Use tabs.", markup) })
    const { page, trouble } = await open(here, "--with-text")
    await page.click("#calls > summary")
    await page.click("#call-1 > summary")
    const shown = markup.replace("\u001b", "\\u{1b}")
    expect(await page.innerText("#call-1 td")).toBe(shown)
    expect(await page.locator("#call-1 pre").last().textContent()).toBe(shown)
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
    const rows = (selector) => page.locator(`#call-2000 ${selector}`).count()
    expect([await rows("td.badge"), await rows("td.pass"), trouble]).toEqual([500, 100, []])
  })
})
