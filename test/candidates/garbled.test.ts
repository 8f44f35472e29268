import fc from "fast-check"
import { expect, test } from "vitest"
import { DIALECTS } from "../../candidates/parse/dialects/index.ts"
import { readRule } from "../../candidates/parse/rule.ts"

const SCOPED = {
  waybill: 'paths: ["src/**", "*.ts"]\nrequirement: preferred',
  cursor: "description: Style\nglobs: *.ts,src/**\nalwaysApply: false",
  claude: 'paths:\n  - "src/**"\n  - "*.ts"',
  copilot: "applyTo: 'src/**,*.ts'",
  windsurf: "trigger: glob\nglobs: *.ts",
  kiro: "inclusion: fileMatch\nfileMatchPattern: src/**",
}
const scrap = fc.oneof(fc.constantFrom(..."\n \t\"'[]{}:,-#*&!|>?%@`\\"), fc.string({ unit: "binary", maxLength: 2 }))

test("a garbled header never throws, and a fault in it names a line and leaves the item out", () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), scrap), { minLength: 1, maxLength: 5 })
  const property = fc.property(fc.constantFrom(...Object.keys(SCOPED)), edits, (name, changes) => {
    const edit = (text, [where, cut, put]) =>
      text.slice(0, where % text.length) + put + text.slice((where % text.length) + cut)
    const dialect = DIALECTS.find((each) => each.name === name)
    const source = {
      name: `${dialect.places[0]}/a${name === "cursor" ? ".mdc" : ".instructions.md"}`,
      file: "/a.md",
      base: "",
      layer: null,
      dialect,
    }
    const item = readRule(source, `---\n${changes.reduce(edit, SCOPED[name])}\n---\nThe rule.\n`, {})
    if (item.broken) expect([item.problems[0].line >= 1, item.activation, item.body]).toEqual([true, "inactive", ""])
    // Other tools ignore a key that they do not know. Ours does not, so its scope cannot get lost.
    else if (name === "waybill" && changes.every(([, , put]) => !put.includes("#")))
      expect(item.activation).toBe("paths")
  })
  fc.assert(property, { seed: 9, numRuns: Number(process.env.WAYBILL_RUNS ?? 3000) })
})
