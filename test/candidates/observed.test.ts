// What real tools were seen to send for made-up files, beside what Waybill sends for them.
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, test } from "vitest"
import { openCatalog } from "../../candidates/catalog.ts"
import { compileView } from "../../transport/payload.ts"
import { git } from "../../workspace/git.ts"
import { root, scratch, writeTree } from "../support/command.ts"
import { countWords, worldOf } from "./support.ts"

const OBSERVED = join(root, "../shared/rule-files/observed.json")
const { cases } = existsSync(OBSERVED) ? JSON.parse(readFileSync(OBSERVED, "utf8")) : { cases: {} }

/** Each under the words by which docs/other-tools.md gives it: the tools, and the markers that we add (+) or lack (-). */
const DIFFERENCES = {
  "A glob that its tool takes for less than it says": {
    claude: "+g_(brack|dotext|dotslash|extglob|onlyneg|srcssext)",
    copilot: "+g_(bare|brack|dotext|extglob|slash|srcssext|ssx|trail)",
  },
  "`!` in a list of globs": { claude: "-g_neg(first)?", copilot: "-g_neg(first|test)?" },
  "A header with a blank first line, a capital in its key, a BOM, or faulty YAML": {
    claude: "-h_(blankfirst|capkey|unquotedlist)",
    copilot: "-h_(blankfirst|capkey|unquotedlist)",
    cline: "+h_(badyaml|unquoted|unquotedlist)",
    cn: "-h_(badyaml|bom|capkey|unquoted|unquotedlist)",
  },
  "Globs, in the CLIs of Cline and Continue": {
    cline: "-(g_\\w+|h_(blankfirst|bom|capkey|comma|crlf|emptylist|flow|null|str))",
    cn: "+(g_\\w+|h_(blankfirst|comma|crlf|emptylist|flow|str))",
  },
  "An include in brackets, in quotes or before a full stop": {
    claude: "+inc_(indent|paren|quote|svg)",
    gemini: "+inc_(bold|comma|frag|link|paren|period|quote|space)",
  },
  "An include in a path rule, or in a comment": { claude: "-inc_fromscoped", gemini: "-inc_incomment" },
  "An include of an ignored file": { claude: "-inc_ignored", gemini: "-inc_ignored" },
  "A rule that its tool passes over for another, or for its folder or ending": {
    claude: "+(agents|libagents|f_upperext)",
    cline: "+f_subfolder",
    cn: "+continuerules",
    codex: "+(agents|pkg)",
    kilo: "+(f_subfolder|f_txt|kilocode)",
  },
  "Rules above the git root, and those for one of Roo's or Kilo's modes": { claude: "-parent(rule)?", kilo: "-mode" },
  "`~/.gemini/GEMINI.md`, `~/.codex/AGENTS.md`, `~/Documents/Cline/Rules`": { gemini: "-home", codex: "-home" },
}

function layOut(files) {
  const top = scratch()
  const [home, worktree] = [join(top, "home"), join(top, "above/app")]
  for (const [name, content] of Object.entries(files)) {
    const path = name.startsWith("~/") ? join(home, name.slice(2)) : join(worktree, name)
    mkdirSync(dirname(path), { recursive: true })
    if (typeof content === "object") symlinkSync(content.link, path)
    else writeTree("/", { [path]: content })
  }
  git(worktree, "init")
  git(worktree, "add", ".")
  return openCatalog({ worktree, env: { HOME: home }, countTokens: countWords })
}

async function differencesIn({ files, runs }) {
  const catalog = layOut(files)
  const differences = new Set()
  for (const { touched, atStart, afterRead } of runs) {
    const opened = new Set(touched.split("/").map((_, at, parts) => `${parts.slice(0, at).join("/")}/`))
    for (const [paths, theirs] of [
      [[], atStart],
      [[touched], [...atStart, ...afterRead]],
    ]) {
      const { text } = compileView(await catalog.view(worldOf({ paths, opened, window: 200_000 })))
      const ours = Array.from(text.matchAll(/MK_(\w+?)_KM/g), ([, marker]) => marker)
      for (const marker of ours) if (!theirs.includes(marker)) differences.add(`+${marker}`)
      for (const marker of theirs) if (!ours.includes(marker)) differences.add(`-${marker}`)
    }
  }
  return [...differences].sort()
}

describe.skipIf(!existsSync(OBSERVED))("beside the real tools", () => {
  test.each(Object.keys(cases))("%s differs only where we mean to", async (tool) => {
    const meant = Object.values(DIFFERENCES).flatMap((byTool) => (byTool[tool] ? RegExp(`^\\${byTool[tool]}$`) : []))
    const found = await differencesIn(cases[tool])
    expect(found.filter((each) => !meant.some((pattern) => pattern.test(each)))).toEqual([])
    expect(meant.filter((pattern) => !found.some((each) => pattern.test(each)))).toEqual([])
  })
})

test("the manual gives each deliberate difference", () => {
  const manual = readFileSync(join(root, "docs/other-tools.md"), "utf8")
  expect(Object.keys(DIFFERENCES).filter((words) => !manual.includes(`| ${words} |`))).toEqual([])
})
