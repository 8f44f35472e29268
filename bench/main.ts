import { cpus } from "node:os"

const PARTS = ["compiler", "plugin", "check", "blame", "exports", "host", "cost"]
const asked = process.argv.slice(2)
const unknown = asked.find((name) => !PARTS.includes(name))
if (unknown) throw new Error(`There is no benchmark ${unknown}. Choose from ${PARTS.join(", ")}.`)

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`)
for (const name of asked.length > 0 ? asked : PARTS) await (await import(`./${name}.ts`)).run()
