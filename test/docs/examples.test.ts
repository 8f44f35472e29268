import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { root, scratch, waybill } from "../support/command.ts"

const PAGES = [
  "README.md",
  ...readdirSync(join(root, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
]
const read = (page) => readFileSync(join(root, page), "utf8")
const fenced = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code)

test.each(fenced("docs/reference.md", "js"))("the library's example %# prints what it says", (code) => {
  const cwd = scratch({ "example.mjs": code })
  mkdirSync(join(cwd, "node_modules"))
  symlinkSync(root, join(cwd, "node_modules", "opencode-waybill"))
  const printed = execFileSync(process.execPath, ["example.mjs"], { cwd, env: { HOME: cwd }, encoding: "utf8" })
  expect(printed.trim()).toBe(/^\/\/ (.*)$/m.exec(code)[1])
})

test("the README's rule is delivered as it says", async () => {
  const cwd = scratch({ ".waybill/context/api.md": fenced("README.md", "markdown")[0] })
  const preview = async (...args) => (await waybill(["preview", ...args], { cwd, env: { HOME: cwd } })).stdout
  expect(await preview("--path", "src/api/user.ts")).toContain("throws ApiError")
  expect(await preview()).not.toContain("throws ApiError")
})

test("every command has an example and --json, and every flag that the docs use exists", async () => {
  const cwd = scratch()
  const help = async (...args) => (await waybill([...args, "--help"], { cwd })).stdout
  const names = [...(await help()).matchAll(/^ {2}(\w+) \[options\]/gm)].map(([, name]) => name)
  expect(names).toHaveLength(16)
  expect(await help()).toMatch(/Every day:\n +init .*\n +audit .*\n +blame .*\n +check .*\n\nLooking closer:/s)
  const helps = new Map(await Promise.all(names.map(async (name) => [name, await help(name)])))
  for (const text of helps.values()) expect(text).toMatch(/--json.*Examples?:/s)
  for (const [, name, rest] of PAGES.flatMap((page) => [
    ...read(page).matchAll(/(?:`|^\$? ?)waybill (\w+)([^`\n#|&]*)/gm),
  ])) {
    expect(names).toContain(name)
    for (const flag of rest.match(/--[\w-]+/g) ?? []) expect(helps.get(name)).toContain(flag)
  }
})

const anchorsOf = (page) =>
  read(page)
    .match(/(?<=^#+ ).*/gm)
    .map((title) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    )

test.each([...PAGES, "CHANGELOG.md", "CONTRIBUTING.md"])("the links of %s lead somewhere", (page) => {
  const dead = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page
    return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor))
  })
  expect(dead.map(([link]) => link)).toEqual([])
})
