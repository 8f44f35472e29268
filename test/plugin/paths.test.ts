import { symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { readToolCall } from "../../plugin/hosts/tool-calls.ts"
import { V1_TOOLS } from "../../plugin/hosts/v1/host.ts"
import { touchedBy } from "../../plugin/injector/paths.ts"
import { scratch } from "../support/command.ts"

const FILES = { "src/a.ts": "", "app/(auth)/[id]/page.tsx": "", Dockerfile: "", "README.md": "" }

test.each([
  ["Fix src/a.ts.", ["src/a.ts"]],
  ["See (`src/a.ts:12:3`), @README.md and [this](src/a.ts#L4-L9)!", ["src/a.ts", "README.md", "src/a.ts"]],
  ["Open app/(auth)/[id]/page.tsx, then the Dockerfile", ["app/(auth)/[id]/page.tsx", "Dockerfile"]],
  ["Create lib/new.py and notes.md", ["lib/new.py", "notes.md"]],
  ["Use Next.js, e.g. as at https://example.com/a.ts, and/or not. Version 1.2.3...", []],
  ["Compare ../other/a.ts and /etc/hosts", []],
])("the prompt %j mentions %j", (text, paths) => {
  const worktree = scratch(FILES)
  expect(touchedBy({ role: "user", text }, worktree, worktree)).toEqual(paths)
})

test("a tool call touches the files it names, from the session's folder", () => {
  const worktree = scratch(FILES)
  const touched = (call) =>
    touchedBy(
      { role: "assistant", text: "", call: readToolCall(V1_TOOLS, "tool", call) },
      join(worktree, "src"),
      worktree,
    )
  expect(touched({ filePath: join(worktree, "README.md") })).toEqual(["README.md"])
  expect(touched({ command: "cat a.ts | wc -l" })).toEqual(["src/a.ts"])
  expect(touched({ patchText: "*** Update File: a.ts\r\n*** Move to: b c.ts\n+*** Add File: no.ts" })).toEqual([
    "src/a.ts",
    "src/b c.ts",
  ])
})

test("what a tool or the model says touches nothing", () => {
  const worktree = scratch(FILES)
  for (const role of ["tool", "assistant"])
    expect(touchedBy({ role, text: "src/a.ts" }, worktree, worktree)).toEqual([])
})

test("a worktree that the host reaches through a link is the same worktree", () => {
  const worktree = scratch(FILES)
  const link = join(scratch(), "link")
  symlinkSync(worktree, link)
  expect(touchedBy({ role: "user", text: `${link}/src/a.ts and src/new.ts` }, link, worktree)).toEqual([
    "src/a.ts",
    "src/new.ts",
  ])
})
