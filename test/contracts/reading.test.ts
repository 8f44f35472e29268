import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { openCatalog, underContract } from "../../candidates/catalog.ts"
import { findContract, writeMatcher } from "../../candidates/contracts/files.ts"
import { findOverlaps } from "../../candidates/contracts/overlap.ts"
import { askedContract } from "../../candidates/contracts/request.ts"
import { watchContracts } from "../../candidates/discover/contracts.ts"
import { promptOf } from "../../plugin/host.ts"
import { toMessages } from "../../plugin/hosts/v2/host.ts"
import { missingSections } from "../../plugin/injector/contracts/words.ts"
import { compileView } from "../../transport/payload.ts"
import { countWords } from "../candidates/support.ts"
import { scratch } from "../support/command.ts"

const read = (text, file = "api.md") =>
  findContract(watchContracts(scratch({ [`.waybill/contracts/${file}`]: text }))(), "api")
const CLEAN =
  "---\nagent: general\nwrites: [src/**, docs/*.md]\nreturns: [Changed, Risks]\nopen_decisions: [naming]\n---\nBuild it.\n"

describe("a contract's file", () => {
  test.each([
    ["a BOM and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
    [
      "commas and other spellings of keys",
      CLEAN.replace(/[[\]]/g, "").replace("writes", "Writes").replace("open_d", "open-D"),
    ],
    [
      "block lists",
      CLEAN.replace(/ \[(.*)\]/g, (_, list) =>
        list
          .split(", ")
          .map((each) => `\n  - "${each}"`)
          .join(""),
      ),
    ],
  ])("reads the same with %s", (_, text) => expect(read(text)).toEqual(read(CLEAN)))

  test("is found in any letter case", () => expect(read(CLEAN, "API.MD").name).toBe("API"))

  test.each([
    ["writes: ../other/**", /api.md:2: `writes`.*leaves the worktree/],
    ["write: src/**", /api.md:2: `write` is not a known key/],
  ])("with %s is refused by line", (header, message) => expect(() => read(`---\n${header}\n---\nx`)).toThrow(message))
})

test.each([
  ["src/a.ts", true],
  ["README.md", true],
  ["lib/README.md", false],
  ["SRC/a.ts", false],
  ["src/secret/a.ts", false],
  ["src/Secret/a.ts", false],
  ["src/.Waybill/context/a.md", false],
  ["src/.git/config", false],
])("writes: %s is %s", (path, allowed) =>
  expect(writeMatcher({ writes: ["src/**", "!src/secret", "README.md"] })(path)).toBe(allowed),
)

describe("a child's share", () => {
  const item = (header, text) => `---\n${header}\n---\n${text}`
  async function share(header, files, hostLoaded = []) {
    const inContext = Object.entries(files).map(([name, text]) => [
      name.startsWith("/") ? name : `.waybill/context/${name}`,
      text,
    ])
    const worktree = scratch({ ...Object.fromEntries(inContext), ".waybill/contracts/api.md": item(header, "Goal") })
    const env = { HOME: worktree }
    const world = {
      paths: new Set(),
      agent: "general",
      model: "",
      window: 0,
      shared: false,
      hostLoaded: hostLoaded.map((each) => ({ path: worktree + each })),
    }
    const catalog = openCatalog({ worktree, env, countTokens: countWords })
    const bound = await underContract(catalog, world, "api")
    const view = await catalog.view(bound)
    expect((await catalog.view(bound)).candidates).toEqual(view.candidates)
    const result = compileView(view)
    return result.ok ? (result.text.match(/FACT-\w+/g) ?? []).sort().join(" ") : result.reason
  }

  test("is what it receives in full, wherever that lies, with what required items need", async () => {
    const files = {
      "law.md": item("requirement: required\ndepends_on: terms", "FACT-law"),
      "terms.md": "FACT-terms",
      "db/schema.md": item("paths: db/**", "FACT-schema"),
      "db/old.md": "FACT-old",
      "db/expired.md": item("expires: 2001-01-01", "FACT-expired"),
      "other.md": "FACT-other",
      "/pkg/.cursor/rules/ask.mdc": item("description: On request", "FACT-ask"),
    }
    expect(await share("receives: [db/*.md, ask.mdc]\nwithholds: DB/Old", files)).toBe(
      "FACT-ask FACT-law FACT-schema FACT-terms",
    )
    await expect(share("withholds: terms.md", files)).rejects.toThrow(/terms.md, which another of its rules needs/)
  })

  test("is refused rather than cut to the budget", async () =>
    expect(await share("receives: big.md", { "big.md": "Many words here. ".repeat(4000) })).toBe("INSUFFICIENT_BUDGET"))

  test("cannot withhold what the host sends itself", () =>
    expect(share("withholds: AGENTS.md", { "/AGENTS.md": "x" }, ["/AGENTS.md"])).rejects.toThrow(
      /OpenCode itself sends/,
    ))
})

describe("two write sets", () => {
  test.each([
    ["src/api/**", "src/web/**", false],
    ["src/**", "src/web", true],
    ["src/**/*.ts", "src/**/*.css", false],
    ["**/*.test.ts", "src/api/**", true],
    ["**/*.md", "src/index.ts", false],
    ["src/a*", "src/*b", true],
    ["src/{a,b}/**", "src/{c,d}/**", false],
    ["src/{a,b}/**", "./SRC/b/", true],
    ["src/** !src/web", "src/web/**", false],
  ])("%s and %s overlap: %s", (a, b, overlap) =>
    expect(findOverlaps("/nowhere", a.split(" "), b.split(" ")).length > 0).toBe(overlap),
  )

  test("are never called disjoint when both allow one file", () => {
    const joined = (...parts) =>
      fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 3 }).map((each) => each.join("/"))
    const glob = joined("a", "b", "*", "**", "a*", "?", "{a,b}", "{a/b,b}", "[ab]", "*.x", "@(a|b)")
    const writes = fc.tuple(glob, fc.option(glob)).map(([first, but]) => (but ? [first, `!${but}`] : [first]))
    const parts = ["a", "b", "ab", "a.x"]
    const paths = [0, 1, 2].reduce(
      (all) => [...new Set([...all, ...all.flatMap((path) => parts.map((part) => `${path}/${part}`))])],
      parts,
    )
    const property = fc.property(writes, writes, (a, b) => {
      if (findOverlaps("/nowhere", a, b).length > 0) return
      const [inA, inB] = [a, b].map((each) => writeMatcher({ writes: each }))
      expect(paths.filter((path) => inA(path) && inB(path))).toEqual([])
    })
    fc.assert(property, { seed: 6, numRuns: 1500 })
  })
})

test.each([
  "contract: api\nGo",
  "\n Contract: `api`\r\nGo",
  "**contract:** api.",
  promptOf(
    toMessages([
      {
        id: "a",
        role: "user",
        metadata: {},
        content: [{ text: "You are a subagent spawned by another session.\ncontract:api" }],
      },
    ])[0],
  ),
])("%j names a contract on its first line", (prompt) =>
  expect(askedContract(prompt, [{ name: "api" }])).toEqual({ name: "api", isPlain: true }),
)

test("a section is a heading or a label, and not a word in a sentence", () => {
  const returns = ["Changed", "Open questions", "Risks", "Tests"]
  const text = "### 1. changed\r\n- **Open Questions**: none\nRisks are few, and so are tests."
  expect(missingSections({ returns }, text)).toEqual(["Risks", "Tests"])
})
