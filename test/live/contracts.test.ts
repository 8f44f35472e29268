import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { describeIsolation } from "../../cli/audit/isolation.ts"
import { writeTree } from "../support/command.ts"
import { LINES, useStage } from "../support/stage.ts"

const NAMES = ["api", "web", "docs"]
const factsIn = ({ raw }) => (raw.match(/FACT-[\w-]+/g) ?? []).map((fact) => fact.slice(5)).sort()
const resultsIn = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ text }) => text)
const note = (text) => ({ name: "waybill_note", input: { kind: "hypothesis", text } })
const contract = (name, more = "") =>
  `---\nagent: general\nreceives: [${name}.md]\nwrites: ${name}/**\nreturns: [Changed, Risks]\n${more}---\nDo FACT-goal-${name}.\n`

const FILES = {
  ".waybill/context/law.md": "---\nrequirement: required\n---\nFACT-law",
  ".waybill/context/misc.md": "FACT-misc",
  "shared.txt": "Committed.\n",
  ...Object.fromEntries(
    NAMES.flatMap((name, at) => [
      [`.waybill/contracts/${name}.md`, contract(name, `withholds: ${NAMES[(at + 1) % 3]}.md\n`)],
      // Only one waits for a path. The others would reach every call, and mislead the siblings.
      [`.waybill/context/${name}.md`, `${name === "docs" ? "---\npaths: docs/**\n---\n" : ""}FACT-rule-${name}`],
      [`${name}/old.txt`, "old\n"],
    ]),
  ),
}

describe.each(LINES)("on %s", (line) => {
  const config = line === "v1" ? { subagent_depth: 2 } : { experimental: { subagent_depth: 2 } }
  const stage = useStage(line, {
    commands: true,
    config: { ...config, agent: { general: { permission: { task: "allow" } } } },
  })
  const childrenOf = (id) => [
    ...new Set(stage.provider.requests.flatMap((each) => (each.parentSession === id ? each.session : []))),
  ]
  const lastResults = (id) => resultsIn(stage.requestsOf(id).at(-1))
  const resume = (child, prompt) => {
    const { name, input } = stage.tools.delegate(prompt)
    return { name, input: { ...input, [line === "v1" ? "task_id" : "sessionID"]: child } }
  }
  /** Runs one child under a contract through these replies. */
  async function child(directory, key, replies, choices = {}) {
    stage.replies[`Lead ${key}`] = [{ calls: [stage.tools.delegate(`contract: api\nChild ${key}`)] }]
    stage.replies[`Child ${key}`] = replies
    const lead = await stage.session(directory, `Lead ${key}`, choices)
    return { lead, id: childrenOf(lead)[0] }
  }

  test("three siblings with the same words each get their own contract, and each change outside one is listed", async () => {
    const directory = stage.project("siblings", FILES)
    writeTree(directory, { "shared.txt": "Dirty before.\n", "stray.txt": "Untracked before.\n" })
    const { write, shell, delegate } = stage.tools
    const nameOf = (request) => /FACT-goal-(\w+)/.exec(request.raw)[1]
    // Each shell waits for the other two, so all three are sure to overlap.
    const meet = (name) =>
      `echo x > ${name}/here; for i in $(seq 200); do [ -e api/here -a -e web/here -a -e docs/here ] && break; sleep 0.05; done`
    stage.replies.Split = [
      {
        calls: NAMES.map((name) => delegate(`contract: ${name}\nDo your part`, name === "web" ? "explore" : "general")),
      },
    ]
    stage.replies["Do your part"] = [
      (request) => ({
        calls: [
          write(`${nameOf(request)}/new.txt`, "new"),
          write("shared.txt", "no"),
          note(`FACT-note-${nameOf(request)}`),
        ],
      }),
      (request) => ({
        calls: [shell(meet(nameOf(request)) + (nameOf(request) === "web" ? "; echo x > outside.txt" : ""))],
      }),
      (request) =>
        ({
          api: "## Changed\nx\n\n**Risks:** none",
          web: "## Changed\nx",
          docs: `Changed:\nRisks:\n${"Words. ".repeat(700)}`,
        })[nameOf(request)],
    ]
    const lead = await stage.session(directory, "Split")

    const [first] = stage.requestsOf(lead)
    expect(factsIn(first)).toEqual(["law", "misc", "rule-api", "rule-web"])
    expect(first.system.join()).toMatch(/contract: NAME.*- api: .*- docs: .*- web: /s)
    expect(first.tools.filter((tool) => tool.startsWith("waybill"))).toEqual([])
    const children = childrenOf(lead).map(stage.requestsOf)
    expect(children[0][0].tools).toContain("waybill_note")
    expect(children.map(([request]) => nameOf(request)).sort()).toEqual(NAMES.toSorted())
    for (const requests of children) {
      const name = nameOf(requests[0])
      const due = [`goal-${name}`, "law", `rule-${name}`]
      const later = [...due, `note-${name}`].sort()
      expect(requests.map(factsIn)).toEqual([due, later, later])
      expect(resultsIn(requests[1])[1]).toMatch(/shared.txt.*outside your contract.*Hand the request back/)
      expect(readFileSync(join(directory, name, "new.txt"), "utf8")).toBe("new")
    }
    expect(readFileSync(join(directory, "shared.txt"), "utf8")).toBe("Dirty before.\n")

    const [api, web, docs] = lastResults(lead)
    const flags = (text) => text.split("\n").filter((each) => each.startsWith("Flag: "))
    expect(api).toMatch(
      /^\[waybill return (\w+) from sub-agent ses_\w+, under contract "api".*none.*\[waybill return \1 ends\]\nFlag: While it ran[^\n]*$/s,
    )
    expect(flags(web)).toEqual([
      expect.stringMatching(/missing sections: "Risks"/),
      expect.stringMatching(/writes: .*"api.here".*"outside.txt".* Also running: .*contract api/),
    ])
    expect(flags(docs)[0]).toContain("longer than a page")

    const audit = await stage.audit(directory, lead)
    expect(audit.verdict).toBe("pass")
    for (const { contract, stopped, breaches, others } of audit.contracts) {
      expect([stopped, others.length, breaches.filter((file) => file.startsWith(contract))]).toEqual([1, 2, []])
      expect(breaches).toContain(`${contract === "api" ? "web" : "api"}/here`)
    }
    expect(audit.contracts).toHaveLength(3)
    expect(new Set(audit.calls.filter((call) => call.contract).map(({ agent }) => agent))).toEqual(new Set(["general"]))
    expect(describeIsolation(audit)).toMatch(/web.*outside\.txt/s)
    expect(JSON.stringify(audit.calls)).not.toMatch(/FACT|outside\.txt|waybill-sandbox/)
  })

  test("a contract that cannot be applied starts no child, and the lead reads why", async () => {
    const directory = stage.project("errors", {
      ...FILES,
      ".waybill/contracts/lawless.md": contract("api", "withholds: law.md\n"),
      ".waybill/contracts/broken.md": contract("api", "wirtes: x\n"),
      ".waybill/contracts/typo.md": contract("apo"),
    })
    const prompts = [
      "contract: nope",
      "contract: lawless",
      "contract: broken",
      "contract: typo",
      "First this.\ncontract: api",
    ]
    stage.replies.Errors = [{ calls: prompts.map((prompt) => stage.tools.delegate(`${prompt}\nGo`)) }]
    const lead = await stage.session(directory, "Errors")
    expect(lastResults(lead)).toEqual(
      [
        /no contract named .*nope.*api, broken/,
        /withholds .*law.md, which is required/,
        /broken.md:6: `wirtes`/,
        /apo.md.*is no rule/,
        /first line/,
      ].map((pattern) => expect.stringMatching(pattern)),
    )
    expect(childrenOf(lead)).toEqual([])
  })

  test("a nearly right line binds the child or is refused, and without contracts it means nothing", async () => {
    const prompts = ["Use contract: api\nNear", "(contract: api)\nNear", "Near (contract: api)"]
    stage.replies.Nearly = [{ calls: prompts.map((prompt) => stage.tools.delegate(prompt)) }]
    const lead = await stage.session(stage.project("nearly", FILES), "Nearly")
    expect(childrenOf(lead).map((id) => factsIn(stage.requestsOf(id)[0]))).toEqual(
      Array(2).fill(["goal-api", "law", "rule-api"]),
    )
    expect(lastResults(lead)[2]).toContain("make `contract: api` the whole first line")

    stage.replies.Solidity = [{ calls: [stage.tools.delegate("Contract: Vault.sol\nReview it")] }]
    expect(childrenOf(await stage.session(stage.project("none", { "a.txt": "" }), "Solidity"))).toHaveLength(1)
  })

  test("an agent that needs a contract starts under no wording without one, nor goes on once that is undone", async () => {
    const directory = stage.project("needed", { ...FILES, ".waybill/config.json": '{"require_contract":["General"]}' })
    const { delegate } = stage.tools
    stage.replies.Insist = [
      { calls: [delegate("Just do it"), delegate("Look", "explore"), delegate("contract: api\nDo it")] },
    ]
    const lead = await stage.session(directory, "Insist")
    expect([lastResults(lead)[0], childrenOf(lead).length]).toEqual([
      expect.stringMatching(/only under a contract.*api, docs, web/),
      2,
    ])
    const bound = childrenOf(lead).find((id) => factsIn(stage.requestsOf(id)[0]).includes("goal-api"))
    await stage.server.undo(bound)
    expect((await stage.server.prompt(bound, "Something else", { agent: "general" })).error).toContain(
      "CONTRACT_NOT_APPLIED",
    )
    await stage.server.undo(bound)
    await stage.server.prompt(bound, "Something else", { agent: "explore" })
    expect(factsIn(stage.requestsOf(bound).at(-1))).toEqual(["law", "misc", "rule-api", "rule-web"])
  })

  test("a formatter's changes are listed while the child that owns those files sleeps", async () => {
    const directory = stage.project("formatter", { ...FILES, "format.sh": "sed -i s/old/new/ web/*.txt" })
    const { shell, delegate } = stage.tools
    const until = (test) => `for i in $(seq 200); do ${test} && break; sleep 0.05; done`
    stage.replies.Both = [{ calls: [delegate("contract: api\nFormat"), delegate("contract: web\nSleep")] }]
    stage.replies.Sleep = [{ calls: [shell(`touch web/here; ${until("grep -q new web/old.txt")}`)] }]
    stage.replies.Format = [{ calls: [shell(`${until("[ -e web/here ]")}; sh format.sh`)] }]
    const lead = await stage.session(directory, "Both")
    expect(lastResults(lead)[0]).toMatch(/changed outside.*"web\/old.txt".*Also running: "ses_\w+ \(contract web\)"/)
    expect(lastResults(lead)[1]).not.toContain("changed outside")
  })

  test("ignored files, the host's temporary folder and a longer heading are no fault, and a command costs one listing", async () => {
    const directory = stage.project("tidy", {
      ...FILES,
      ".gitignore": "*.log\n",
      ".waybill/contracts/bare.md": "Look.",
    })
    const { shell, write, delegate } = stage.tools
    const scratch = join(stage.env.TMPDIR, "opencode/scratch.txt")
    // Git runs this whenever it looks for changes.
    const looks = join(stage.root, "looks")
    execFileSync("git", ["config", "core.fsmonitor", `echo >> ${looks}; false`], { cwd: directory })
    const count = () => readFileSync(looks).length
    const counted = []
    const command = () => counted.push(count()) && { calls: [shell("echo x >> test.log")] }
    const { lead } = await child(directory, "tidy", [
      { calls: [write(scratch, "x"), shell("true")] },
      command,
      command,
      command,
      "## Changed files\n## Risks",
    ])
    expect([readFileSync(scratch, "utf8"), lastResults(lead)[0]]).toEqual(["x", expect.not.stringContaining("Flag")])
    // Two commands lie between, and git runs this twice for each listing.
    expect([counted[0] > 0, counted[2] - counted[0]]).toEqual([true, 4])

    stage.replies.Bare = [{ calls: [delegate("contract: bare\nLook around")] }]
    const other = await stage.session(directory, "Bare")
    expect(stage.requestsOf(childrenOf(other)[0])[0].raw).toContain("headings: Assumptions, Decisions")
    expect(lastResults(other)[0]).toContain('missing sections: "Assumptions", "Decisions"')
  })

  test("no spelling of a path, link, patch or code mode leads out of the boundary", async () => {
    const directory = stage.project("ways", FILES)
    symlinkSync("../web", join(directory, "api/link"))
    symlinkSync("../made.txt", join(directory, "api/dangling"))
    const { write, edit, patch } = stage.tools
    const paths = [
      "api/../made.txt",
      "api/link/made.txt",
      "api/dangling",
      "API/made.txt",
      `${directory}/api/link/../made.txt`,
      ".waybill/contracts/api.md",
    ]
    const leave = { name: "execute", input: { code: "return await tools.opencode.worktree_create({})" } }
    const calls = [
      ...paths.map((path) => write(path, "x")),
      edit("web/old.txt", "old", "x"),
      ...(line === "v2" ? [leave] : []),
    ]
    const writer = await child(directory, "writes", [{ calls }])
    expect(lastResults(writer.id)).toEqual(calls.map(() => expect.stringContaining("Hand the request back")))

    const move = (to) =>
      patch(`*** Begin Patch\n*** Update File: api/old.txt\n*** Move to: ${to}\n@@\n-old\n+new\n*** End Patch`)
    const patcher = await child(
      directory,
      "patches",
      [{ calls: [move("made.txt")] }, { calls: [move("api/moved.txt")] }],
      { model: "chat/gpt-5" },
    )
    expect(lastResults(patcher.id).map((text) => text.includes("Hand the request back"))).toEqual([true, false])
    const made = ["made.txt", "web/made.txt", "API", "api/moved.txt"].filter((path) =>
      existsSync(join(directory, path)),
    )
    expect(made).toEqual(["api/moved.txt"])
  })

  test("a child that fails still has its shell's changes reported, and cannot loosen its own contract", async () => {
    const directory = stage.project("failing", FILES)
    const { shell, write } = stage.tools
    const loosen = shell("sed -i 's|api/\\*\\*|\"**\"|' .waybill/contracts/api.md")
    const { lead, id } = await child(directory, "fails", [
      { calls: [loosen] },
      { calls: [write("web/x.txt", "x")] },
      { status: 400 },
    ])
    expect(readFileSync(join(directory, ".waybill/contracts/api.md"), "utf8")).toContain('writes: "**"')
    expect(lastResults(id)[1]).toContain("Hand the request back")
    expect(stage.requestsOf(lead).at(-1).raw).toMatch(/has not returned.*\.waybill\/contracts\/api\.md/)
  })

  test("a contract holds for the child's sub-agents, and with the notes through compaction, a restart and a resume", async () => {
    const directory = stage.project("lasting", FILES)
    const { write, delegate } = stage.tools
    const forbidden = { calls: [write("web/x.txt", "x")] }
    stage.replies.Grandchild = [forbidden]
    const { lead, id } = await child(directory, "lasts", [
      { calls: [note("FACT-note-child")] },
      { calls: [delegate("Grandchild")] },
    ])
    const [grandchild] = childrenOf(id)
    const due = ["goal-api", "law", "note-child", "rule-api"]
    expect(factsIn(stage.requestsOf(grandchild)[0])).toEqual(due)
    expect(lastResults(grandchild)).toEqual([expect.stringContaining("Hand the request back")])

    await stage.server.prompt(id, "A word from the user")
    await stage.server.compact(id)
    await stage.server.stop()
    await stage.start()
    stage.replies.Resume = [{ calls: [resume(id, "contract: web\nSwitch")] }, { calls: [resume(id, "Carry on")] }]
    stage.replies["Carry on"] = [forbidden]
    await stage.server.prompt(lead, "Resume")
    expect([...new Set(factsIn(stage.requestsOf(id).at(-1)))]).toEqual(due)
    expect(lastResults(id).at(-1)).toContain("Hand the request back")
    expect(lastResults(lead).slice(-2)).toEqual([
      expect.stringContaining("Start a new one"),
      expect.stringContaining('under contract "api"'),
    ])
    expect(existsSync(join(directory, "web/x.txt"))).toBe(false)

    const before = stage.requestsOf(id).length
    expect((await stage.server.prompt(id, "As another", { agent: "explore" })).error).toContain("CONTRACT_NOT_APPLIED")
    rmSync(join(directory, ".waybill/contracts/api.md"))
    stage.replies.Again = [{ calls: [resume(id, "Once more")] }]
    await stage.server.prompt(lead, "Again")
    expect([lastResults(lead).at(-1), stage.requestsOf(id).length]).toEqual([
      expect.stringContaining("no contract named"),
      before,
    ])
  })
})
