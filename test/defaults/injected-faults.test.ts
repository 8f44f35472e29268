// Each read and write of the plugin fails in turn, under stand-ins for the hosts' hooks.
import fs from "node:fs"
import Module, { syncBuiltinESMExports } from "node:module"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { firstWorld, openCatalog } from "../../candidates/catalog.ts"
import { scratch } from "../support/command.ts"
import { standIn } from "../support/stand-ins.ts"

/** Between them, these rules need every reader, and lie in every kind of place. */
function setUp(requirement) {
  const rule = (header, text) => `---\nrequirement: ${requirement}\n${header}\n---\n${text}\n`
  const home = scratch({ "team/team.md": rule("", "@LAYER"), "cache/waybill/tokens-o200k": counts[requirement] ?? "" })
  const layers = [{ name: "team", kind: "team", path: join(home, "team"), projects: "all" }]
  fs.mkdirSync(join(home, "config/waybill"), { recursive: true })
  fs.writeFileSync(join(home, "config/waybill/config.json"), JSON.stringify({ layers }))
  const directory = scratch({
    ".git/HEAD": "ref: refs/heads/main",
    ".waybill/config.json": '{ "budget": 3000 }',
    ".waybill/context/always.md": rule("summary: >\n  Folded.", `@ALWAYS${" word".repeat(700)}`),
    ".waybill/context/main.md": rule("branches: main", "@BRANCH"),
    ".waybill/context/api.md": rule("paths: {api,rpc}/**", "@PATH"),
    "db/.waybill/context/db.md": rule("", "@NESTED"),
    "api/a.ts": "",
    "db/a.sql": "",
  })
  return { home, directory }
}

const FIRST = [{ id: "m1", prompt: "Hello" }]
const SECOND = [...FIRST, { id: "m2", tool: "bash", input: { command: "cat api/a.ts db/a.sql" }, result: "" }]
/** As after a compaction, so that only the records know what was touched. */
const RESUMED = [{ id: "m3", prompt: "Go on" }]
const AT_FIRST = ["@ALWAYS", "@BRANCH", "@LAYER"]
const ALL = [...AT_FIRST, "@NESTED", "@PATH"].sort()

/** Counted once, or each of the many sessions would start the tokenizer. */
const counts = {}
async function countTokens(requirement) {
  const { home, directory } = setUp(requirement)
  const env = { HOME: home, XDG_CONFIG_HOME: join(home, "config"), XDG_CACHE_HOME: join(home, "cache") }
  await openCatalog({ worktree: directory, env }).survey(firstWorld())
  return fs.readFileSync(join(home, "cache/waybill/tokens-o200k"))
}

/** Told of each read and write. It throws to make one fail. */
let onUse = () => {}

/** Runs a session across a restart. Gives for each call the rules that it had, or "stopped". It ends after `last`. */
async function runSession(line, requirement, fault, last = "1.0") {
  counts[requirement] ??= await countTokens(requirement)
  const place = setUp(requirement)
  const outcome = { calls: [], healed: [], notices: [] }
  for (const [run, histories] of [[FIRST, SECOND], [RESUMED]].entries()) {
    let host
    const call = (history) =>
      host.call(history).then(
        (sent) => (JSON.stringify(sent).match(/@[A-Z]+/g) ?? []).sort(),
        (error) => (/^Waybill stopped this call/.test(error.message) ? "stopped" : error),
      )
    for (const [at, history] of histories.entries()) {
      const end = await fault(`${run}.${at}`, place)
      host ??= await standIn(line, {}, { ...place, notices: outcome.notices })
      outcome.calls.push(await call(history))
      await new Promise(setImmediate)
      end()
      outcome.healed.push(await call(history))
      if (`${run}.${at}` === last) break
    }
    await host.close()
    if (last.startsWith(`${run}`)) break
  }
  return outcome
}

function watchFileSystem() {
  const names = [
    "statSync",
    "lstatSync",
    "readdirSync",
    "readFileSync",
    "openSync",
    "readSync",
    "mkdirSync",
    "writeFileSync",
    "appendFileSync",
    "linkSync",
    "renameSync",
  ]
  const spies = [...names.map((name) => [fs, name]), [fs.realpathSync, "native"], [Module, "_resolveFilename"]].map(
    ([owner, name]) => {
      const real = owner[name]
      owner[name] = function (...args) {
        onUse(name, String(args[0]))
        return real.apply(this, args)
      }
      return () => Object.assign(owner, { [name]: real })
    },
  )
  syncBuiltinESMExports()
  onTestFinished(() => {
    for (const restore of spies) restore()
    syncBuiltinESMExports()
  })
}

/** Calls `meet` with a name for each use of the plugin's own files and libraries, which is the same in every run. */
const onSites =
  (meet) =>
  (step, { home, directory }) => {
    onUse = (name, path) => {
      const own = path.replace(home, "~").replace(directory, "@")
      if (own === path && !/^(?:gpt-tokenizer.*|\d+)$/.test(path)) return
      // Other tools' places are read by the same code as our own, and hold nothing required.
      if (/^@(?!.*(?:waybill|\.git\b))\/.*\.|adr|doc|^~(?!\/(?:state|cache|config\/waybill|team))/.test(own)) return
      const site = `${step} ${name} ${own.replace(/^\d+$|waybill-test-[\w-]+|-[\da-f]{6,}/g, "")}`
      if (!/^\d+$/.test(path) || name === "writeFileSync") meet(site)
    }
    return () => {
      onUse = () => {}
    }
  }

function expectSafe({ calls, healed, notices }, requirement, site) {
  const due = [AT_FIRST, ALL, ALL]
  for (const [at, call] of calls.entries()) {
    const allowed = requirement === "required" ? [due[at], "stopped"] : [expect.any(Array)]
    expect(call, site).toBeOneOf(allowed)
    expect(healed[at], site).toEqual(due[at])
    if (JSON.stringify(call) !== JSON.stringify(due[at])) expect(notices, site).not.toEqual([])
  }
}

// The files are read by the same code on both lines, so each kind of failure takes one of them.
test.each([
  ["once", "required", "v1", 1],
  ["for a whole call", "required", "v2", Number.POSITIVE_INFINITY],
  ["once", "preferred", "v2", 1],
])(
  "a read or write that fails %s loses no %s rule in silence, and heals, on %s",
  { timeout: 300_000 },
  async (_, requirement, line, times) => {
    await runSession(line, requirement, () => () => {})
    watchFileSystem()
    const sites = new Set()
    const sound = await runSession(
      line,
      requirement,
      onSites((site) => sites.add(site)),
    )
    expect([sound.calls, sound.notices, sites.size > 100]).toEqual([[AT_FIRST, ALL, ALL], [], true])
    for (const site of sites) {
      let left = times
      const fail = (met) => {
        if (met === site && left-- > 0) throw Object.assign(new Error("EIO: i/o error"), { code: "EIO" })
      }
      const outcome = await runSession(
        line,
        requirement,
        onSites(fail),
        /state|write/.test(site) ? undefined : site.slice(0, 3),
      )
      expectSafe(outcome, requirement, `${site} x${times}`)
    }
  },
)
