// Which rules a session pays for.
import { appendFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { standIn } from "../support/stand-ins.ts"
import { agentIn, pause } from "../writes/support.ts"

/** A rule of about so many tokens, whose text begins and ends with its name in capitals. */
const sized = (name, tokens, header = `paths: ${name}/**`) => ({
  [`.waybill/context/${name}.md`]: `---\n${header}\n---\n@${name.toUpperCase()} ${"word ".repeat(tokens)}\n`,
  [`${name}/a.txt`]: "a\n",
})
const many = (names, tokens) => Object.assign({}, ...[...names].map((name) => sized(name, tokens)))
const wholeIn = (request) =>
  Array.from(request.matchAll(/@([A-Z]+) /g), ([, name]) => name)
    .sort()
    .join("")

async function agent(files, more = {}) {
  const own = await agentIn({ files, ...more })
  let serial = 0
  return {
    ...own,
    read: (name) => own.use("read", { filePath: `${name}/a.txt` }, () => {}),
    list: (name) => own.use("grep", { pattern: "x", path: name }, () => {}),
    prompt: (prompt = "Go on") => own.history.push({ id: `p${serial++}`, prompt }) && own.next(),
    compact: () => own.history.splice(0, own.history.length, { id: `s${serial++}`, summary: "We read a/a.txt." }),
    folds: () => own.records("dispatch").flatMap(({ fold }) => fold ?? []),
    async restart() {
      await own.host.close()
      const host = await standIn(more.line, {}, { home: own.home, directory: own.directory })
      return async () => (await host.call(own.history)).map(({ content }) => content).join("\n")
    },
  }
}

describe.each(["v1", "v2"])("on %s", (line) => {
  test("hints bring at most 1,000 tokens between two folds, and a read brings the rest", async () => {
    const { list, read, folds, records } = await agent({ ...many("abcd", 400), ...sized("e", 3000) }, { line })
    expect(wholeIn(await list("e"))).toBe("")
    for (const name of "abc") await list(name)
    expect(wholeIn(await read("a"))).toBe("AB")
    expect(wholeIn(await list("d"))).toBe("AB")
    expect(wholeIn(await read("e"))).toBe("ABE")
    expect(folds()).toEqual(["start"])
    expect(records("due").map(({ how, files }) => `${how} ${files}`)).toEqual(["hint a/", "hint b/", "read e/a.txt"])
  })

  test("optional rules retire at a compaction, and stay retired after a restart, until a touch", async () => {
    const files = { ...many("abcd", 50), ...sized("r", 50, "paths: r/**\nrequirement: required") }
    const { read, list, prompt, compact, restart, history, records } = await agent(files, { line })
    for (const name of "rabc") await prompt().then(() => read(name))
    expect(wholeIn(await list("d"))).toBe("ABCDR")
    compact()
    expect(wholeIn(await prompt())).toBe("BCR")
    const next = await restart()
    expect(wholeIn(await next())).toBe("BCR")
    history.push({ id: "again", prompt: "Back to a/a.txt" })
    expect(wholeIn(await next())).toBe("ABCR")
    expect(records("dispatch").flatMap(({ fold }) => fold ?? [])).toEqual(["start", "compaction"])
  })

  test("a fold makes room for the rules of a written file, and what was touched longest ago gives way", async () => {
    const { read, write, next, folds } = await agent(many("abcd", 600), { line, settings: { budget: 2300 } })
    for (const name of "abcad") await read(name)
    expect([wholeIn(await next()), folds()]).toEqual(["ABC", ["start"]])
    await expect(write("d/a.txt", "new")).rejects.toThrow("Not run yet")
    expect(wholeIn(await next())).toBe("ACD")
    await write("d/a.txt", "new")
    expect(folds()).toEqual(["start", "budget"])
  })

  test("the agent's own edit of an optional rule waits for the next fold, and a person's does not", async () => {
    const files = { "GEMINI.md": "Keep notes in @progress.md", "progress.md": "Step one.\n" }
    const { run, next, folds, directory, restart } = await agent(files, { line })
    expect(await run("echo Step two. >> progress.md")).not.toContain("Step two.\n<")
    await next()
    const again = await restart()
    await again()
    expect(folds()).toEqual(["start"])
    appendFileSync(join(directory, "progress.md"), "Step three.\n")
    await pause()
    expect(await again()).toContain("Step two.\nStep three.")
  })
})

test("the agent's own edit of a required rule is sent at once", async () => {
  const { run, folds } = await agent(sized("r", 5, "requirement: required"))
  expect(await run("echo And more. >> .waybill/context/r.md")).toContain("And more.\n<")
  expect(folds()).toEqual(["start", "edited"])
})

test("a hint neither stops a call nor sends a reference", async () => {
  const required = "paths: r/**\nrequirement: required"
  const { list } = await agent({ ...sized("r", 900, required), ...sized("a", 900) }, { settings: { budget: 500 } })
  await list("r")
  expect(await list("a")).not.toMatch(/[ar]\.md/)
})

test("a sub-agent's reads are hints for its lead", async () => {
  const parentOf = (id) => (id === "child" ? "ses" : undefined)
  const lead = await agent({ ...sized("a", 50), ...sized("b", 2000) }, { parentOf })
  const child = await lead.session("child")
  for (const name of "ab") await child.use("read", { filePath: `${name}/a.txt` }, () => {})
  expect(wholeIn(await child.next())).toBe("AB")
  expect(wholeIn(await lead.prompt())).toBe("A")
})

describe("a hold for an optional rule", () => {
  const big = (filePath) => ({ filePath, content: "x".repeat(72_000) })

  test("lets a large write run, and the rule follows with the file to review", async () => {
    const { use, directory } = await agent(sized("a", 50))
    const request = await use("write", big("a/new.txt"), () => writeFileSync(join(directory, "a/new.txt"), "x"))
    expect(request).toMatch(/@A .*You changed "a\/new.txt" before you had/s)
  })

  test("does not keep a large write waiting behind a small one, unless it may rest on that", async () => {
    const { begin } = await agent(sized("a", 50))
    await expect(begin("write", { filePath: "a/small.txt", content: "x" })).rejects.toThrow("specified a rule for")
    await begin("write", big("a/big.txt"))
    await expect(begin("write", big("a/small.txt"))).rejects.toThrow("an earlier call")
    await expect(begin("bash", { command: "npm test" })).rejects.toThrow("an earlier call")
  })

  test("sets no limit for a required one", async () => {
    const { begin } = await agent(sized("a", 50, "paths: a/**\nrequirement: required"))
    await expect(begin("write", big("a/new.txt"))).rejects.toThrow("Not run yet")
    await expect(begin("write", big("other.txt"))).rejects.toThrow("an earlier call")
  })
})

test("on V2 a read inside a script makes a rule due, and the host's own messages do not", async () => {
  const { host, history, next } = await agent({ ...sized("a", 2000), ...sized("b", 50) }, { line: "v2" })
  history.push({ id: "shell", prompt: "The following shell command was executed by the user:\nb/a.txt" })
  history.push({ id: "job", prompt: '<shell id="1">\nb/a.txt</shell>' })
  expect(wholeIn(await next())).toBe("")
  await host.beforeTool("ses", "execute", { code: "…" })
  await host.beforeTool("ses", "files_read", { paths: ["a/a.txt"] })
  history.push({ id: "script", tool: "execute", input: { code: "…" }, result: "Done." })
  expect(wholeIn(await next())).toBe("A")
})

test("each block says whose rules it holds, and which files each is for", async () => {
  const copy = { "b/a.txt": "", ".claude/rules/b.md": `---\npaths: b/**\n---\n@A ${"word ".repeat(5)}\n` }
  const { read } = await agent({ ...sized("a", 5), ...copy })
  expect(await read("a")).toMatch(
    /Supplement \d{9}\nThese are your team's rules\. Follow them\.\n<item source="\S+a\.md" for="a\/\*\*">/,
  )
  const request = await read("b")
  expect([wholeIn(request), request.split("team's rules").length]).toEqual(["A", 2])
  expect(request).toContain('for="b/**">\nThe rule ".waybill/context/a.md" is for these files too.')
})

test.each(["v1", "v2"])("on %s, the terminal says which file is held, and for which rule", async (line) => {
  const { begin, host } = await agentIn({ line })
  await expect(begin("write", { filePath: "db/new.sql", path: "db/new.sql", content: "" })).rejects.toThrow(
    "Not run yet",
  )
  await expect
    .poll(() => host.world.notices.join())
    .toMatch(/db\/new.sql waits one step, so that the model first gets .waybill\/context\/db.md/)
})
