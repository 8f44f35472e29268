// A random walk through all the ways of writing. Each write adds a line that names the request which asked for it.
// WALK_SEED and WALK_TURNS give another walk, or a longer one.
import { appendFileSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { randomSource } from "../../bench/measure.ts"
import { git } from "../../workspace/git.ts"
import { copiesIn } from "../support/late-rules.ts"
import { LINES, openStage } from "../support/stage.ts"
import { mcpCalls, withWriters } from "../support/writers.ts"

const [SEED, TURNS] = [Number(process.env.WALK_SEED ?? 23), Number(process.env.WALK_TURNS ?? 8)]
const AREAS = ["db", "api", "ui", "docs", "infra", "jobs"]
const FILES = AREAS.flatMap((area) => [0, 1, 2, 3].map((at) => `${area}/${at}.txt`))
const ruleOf = (area) => `.waybill/context/${area}.md`
const TEXTS = {
  ...Object.fromEntries(AREAS.map((area) => [ruleOf(area), `Keep the ${area} files short.`])),
  [ruleOf("always")]: "Be brief everywhere.",
  "AGENTS.md": "The host sends this line.",
}
const PROJECT = {
  ...TEXTS,
  ...Object.fromEntries(AREAS.map((area) => [ruleOf(area), `---\npaths: ${area}/**\n---\n${TEXTS[ruleOf(area)]}`])),
  ...Object.fromEntries(FILES.map((file) => [file, "start\n"])),
  "add.sh": `files=(${FILES.join(" ")}); echo "$2" >> "\${files[$1]}"`,
}
const BETWEEN = ["undo", "compact", "restart", "person", "together", "delegate", "commit", "nothing"]

test.each(LINES)(
  "on %s, blame agrees with the provider's log and the disk",
  { timeout: 30_000 * TURNS },
  async (line) => {
    const stage = await openStage(line, withWriters({ snapshot: SEED % 2 === 1 }))
    onTestFinished(() => stage.close())
    await stage.start()
    const directory = stage.project("walk", PROJECT)
    const random = randomSource(SEED)
    const shuffled = (all) =>
      all
        .map((each) => [random(), each])
        .sort(([a], [b]) => a - b)
        .map(([, each]) => each)
    const textOf = (file) => readFileSync(join(directory, file), "utf8")
    const asked = []
    const ways = [
      (file, mark) => stage.tools.write(file, `${textOf(file)}${mark}\n`),
      (file, mark) => stage.tools.shell(`echo ${mark} >> ${file}`),
      (file, mark) => stage.tools.shell(`bash add.sh ${FILES.indexOf(file)} ${mark}`),
      (file, mark) => mcpCalls(line, ["put", { where: file, what: mark }])[0],
    ]
    /** Two steps that write one to three of these files each. */
    function script(prompt, files, more = []) {
      stage.replies[prompt] = [more, []].map((others) => {
        const chosen = shuffled(files)
          .slice(0, 1 + Math.floor(3 * random()))
          .map((file) => [file, shuffled(ways)[0]])
        return (request) => ({ calls: [...others, ...chosen.map(([file, way]) => way(file, asked.push(request) - 1))] })
      })
      return prompt
    }
    const tally = { recorded: 0, changed: 0, unknown: 0, shared: 0, absent: 0 }
    async function compare() {
      for (const { file, state, session, call, rules, shared } of (
        await stage.waybill(directory, "blame", "--json", ...FILES)
      ).json().files) {
        const request = asked[textOf(file).trim().split("\n").at(-1)]
        tally[shared ? "shared" : state]++
        if (shared) continue
        expect([file, state === "recorded"]).toEqual([file, request !== undefined])
        if (!request) continue
        const due = [ruleOf(file.split("/")[0]), ruleOf("always"), "AGENTS.md"]
        expect({ file, session, call, rules }).toEqual({
          file,
          session: request.session,
          call: stage.requestsOf(request.session).indexOf(request) + 1,
          rules: due.map((item) => ({
            item,
            had: copiesIn(request, TEXTS[item]) ? "full" : "absent",
            edited: false,
            check: null,
          })),
        })
        if (rules[0].had === "absent") tally.absent++
      }
    }

    const open = () => stage.server.createSession(directory, { title: "Walk" })
    const [first, second] = [await open(), await open()]
    const events = Array.from({ length: Math.ceil(TURNS / BETWEEN.length) }, () => shuffled(BETWEEN)).flat()
    for (const [turn, event] of events.slice(0, TURNS).entries()) {
      const files = shuffled(FILES)
      const [own, others] = [files.slice(0, 12), files.slice(12)]
      const delegation = event === "delegate" ? [stage.tools.delegate(script(`Part ${turn}.`, others))] : []
      await Promise.all([
        stage.server.prompt(first, script(`Turn ${turn}.`, own, delegation)),
        event === "together" && stage.server.prompt(second, script(`Beside ${turn}.`, others)),
      ])
      if (event === "undo") await stage.server.undo(first)
      if (event === "compact") await stage.server.compact(first)
      if (event === "restart") await stage.server.stop().then(stage.start)
      if (event === "person") for (const file of files.slice(0, 4)) appendFileSync(join(directory, file), "person\n")
      if (event === "commit") git(directory, "commit", "--all", "--allow-empty", "--message=Walk")
      await compare()
    }
    if (process.env.WALK_SEED) console.log(line, SEED, tally)
    expect(tally.recorded).toBeGreaterThan(4 * tally.shared + TURNS)
  },
)
