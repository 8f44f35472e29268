import { symlinkSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { expect, test } from "vitest"
import { readToolCall } from "../../plugin/hosts/tool-calls.ts"
import { V1_TOOLS } from "../../plugin/hosts/v1/host.ts"
import { touchedBy as waysOf, writtenBy } from "../../plugin/injector/signals/paths.ts"
import { scratch } from "../support/command.ts"

const touchedBy = (...args) => [...waysOf(...args).keys()]

const FILES = {
  "src/a.ts": "",
  "app/(auth)/[id]/page.tsx": "",
  Dockerfile: "",
  "README.md": "",
  "my docs/a b.md": "",
  "src/b.ts": "",
}

test.each([
  ["Fix src/a.ts.", ["src/a.ts"]],
  ["See (`src/a.ts:12:3`), @README.md and [this](src/a.ts#L4-L9)!", ["src/a.ts", "README.md"]],
  ["Open app/(auth)/[id]/page.tsx, then the Dockerfile", ["app/(auth)/[id]/page.tsx", "Dockerfile"]],
  ["Create lib/new.py and notes.md", ["lib/new.py", "notes.md"]],
  ["Use Next.js, e.g. as at https://example.com/a.ts, and/or not. Version 1.2.3...", []],
  ["Edit “my docs/a b.md”, src\\b.ts and a.css", expect.arrayContaining(["src/b.ts", "a.css", "my docs/a b.md"])],
  ["Look in `src` and app/, but not in the src of 'nothing'", ["app/", "src/"]],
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

function shell(command, workdir = undefined) {
  const worktree = scratch(FILES)
  const call = readToolCall(V1_TOOLS, "bash", { command, workdir })
  const touched = touchedBy({ role: "assistant", text: "", call }, worktree, worktree)
  return { touched, written: writtenBy(call, worktree, worktree) }
}

test.each([
  ["cat > src/new.ts <<'EOF'\necho x > no.ts\nEOF", ["src/new.ts"]],
  ["cd src && echo a >> 'b c.ts' 2>&1 && cd .. && echo b &>log 2>/dev/null", ["src/b c.ts", "log"]],
  ["(cd src; touch x); touch y; echo $(cd app; pwd) > z", ["src/x", "y", "z"]],
  ["pushd src; tee -a one two < a.ts; popd; echo | sudo tee three", ["src/one", "src/two", "three"]],
  ["sed -i.bak -e 's/a/b/' src/*.ts; sed -n 1p README.md", ["src/a.ts", "src/b.ts"]],
  ["perl -pi -e 's/a/b/' my\\ docs/*.md", ["my docs/a b.md"]],
  ["cp README.md Dockerfile src; mv src/a.ts lib/c.ts", ["src/README.md", "src/Dockerfile", "lib/c.ts", "src/a.ts"]],
  [
    'D=src; for n in x y; do echo > "$D/$n.ts"; done; touch src/{p,q}.ts',
    ["src/x.ts", "src/y.ts", "src/p.ts", "src/q.ts"],
  ],
  ["bash -lc 'cd src && git rm a.ts' && dd if=README.md of=copy", ["src/a.ts", "copy"]],
  ['cd "$(git rev-parse --show-toplevel)/src" && echo > "api/$(date).ts"', ["src/api/_.ts"]],
  ['cd "$SOMEWHERE" && touch a.ts; cp README.md "$OUT"; echo > ../out.ts', []],
  ["echo \"a > b.ts\" '| tee c.ts'; [[ a > b ]]; grep -i x src/a.ts # > d.ts", []],
  ["echo 'never closed > a.ts", []],
])("the command %j writes %j", (command, written) => {
  expect(shell(command).written).toEqual(written)
})

test.each([
  ["cat a.ts", "src", ["src/", "src/a.ts"]],
  ["ls src && wc -l 'app/(auth)/[id]'/*.tsx", undefined, ["src/", "app/(auth)/[id]/page.tsx"]],
  ["python -c \"open('lib/new.py')\" --config=src/a.ts", undefined, ["lib/new.py", "src/a.ts"]],
  ["python <<EOF\nopen('src/a.ts')\nEOF", undefined, ["src/a.ts"]],
  ["type src\\a.ts", undefined, expect.arrayContaining(["src/a.ts"])],
  ["rg --files -g '*.ts'", undefined, []],
])("the command %j in the folder %s names %j", (command, workdir, touched) => {
  expect(shell(command, workdir).touched).toEqual(touched)
})

test("no command makes the reader throw or leave the worktree", () => {
  const pieces = [
    ..."\"'`$(){}[]<>|&;*?\\\n\0 ~",
    "cd ",
    "cp ",
    "src/",
    "..",
    "<<E\n",
    "bash -c ",
    "for a in ",
    "{1..99999}",
  ]
  const worktree = scratch(FILES)
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { size: "medium" }), (parts) => {
    const call = readToolCall(V1_TOOLS, "bash", { command: parts.join("") })
    for (const path of touchedBy({ role: "assistant", text: "", call }, worktree, worktree))
      expect(path).not.toMatch(/^(\.\.\/|\/)/)
  })
  fc.assert(property, { seed: 12, numRuns: 1000 })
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

test.each([
  ["read", { filePath: "src/a.ts" }, { "src/a.ts": "read" }],
  ["read", { filePath: "src" }, { "src/": "hint" }],
  ["grep", { pattern: "x", path: "src/a.ts" }, { "src/a.ts": "hint" }],
  ["files_read_multiple", { paths: ["src/a.ts", "README.md"] }, { "src/a.ts": "read", "README.md": "read" }],
  ["serena_find_symbol", { relative_path: "src/a.ts" }, { "src/a.ts": "read" }],
  ["serena_searchForPattern", { relative_path: "src/a.ts" }, { "src/a.ts": "hint" }],
  [
    "bash",
    { command: "sed -n 1,9p src/a.ts; wc src/b.ts > n" },
    { "src/a.ts": "read", "src/b.ts": "hint", n: "written" },
  ],
])("%s with %j touches %j", (tool, input, ways) => {
  const worktree = scratch(FILES)
  const said = { role: "assistant", text: "", call: readToolCall(V1_TOOLS, tool, input) }
  expect(Object.fromEntries(waysOf(said, worktree, worktree))).toEqual(ways)
})

test("the files of a pasted log are only hints", () => {
  const [worktree, text] = [scratch(), Array.from({ length: 21 }, (_, at) => `src/${at}.ts`).join("\n")]
  expect(new Set(waysOf({ role: "user", text }, worktree, worktree).values())).toEqual(new Set(["hint"]))
})
