// Time is for benchmarks. These pin the bounds that keep it in step with a text's size.
import { expect, test } from "vitest"
import { readShell } from "../../plugin/injector/signals/shell.ts"
import { scratch } from "../support/command.ts"

const lines = (length, lineOf) => Array.from({ length }, (_, at) => lineOf(at)).join("\n")

test.each([
  ["pipelines after as many variables", `${lines(10_000, (n) => `v${n}=x`)}\n${lines(10_000, () => "a | b")}`],
  ["a variable that doubles", `a=x\n${lines(100, () => "a=$a$a")}\ntouch $a`],
  ["ever deeper folders", `${lines(20_000, () => "cd a")}\ntouch x`],
  ["a write in each line", lines(20_000, (n) => `touch f${n}`)],
])("of %s, only so much is worked out, and an early write is still found", (_, rest) => {
  const folder = scratch()
  const { writes, named } = readShell(
    `touch first.txt\n${rest}\ntouch ${lines(9000, String).replaceAll("\n", " ")} last.txt`,
    folder,
    folder,
  )
  expect([writes[0], writes.includes(`${folder}/last.txt`)]).toEqual([`${folder}/first.txt`, false])
  expect([...writes, ...named].filter((path) => path.length > 5000)).toEqual([])
})
