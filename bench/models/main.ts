import { parseArgs } from "node:util"

const PARTS = ["truncation"]
const options = { model: { type: "string", default: "HuggingFaceTB/SmolLM2-135M-Instruct" } } as const
const { values, positionals } = parseArgs({ options, allowPositionals: true })
const unknown = positionals.find((name) => !PARTS.includes(name))
if (unknown) throw new Error(`There is no check ${unknown}. Choose from ${PARTS.join(", ")}.`)

for (const name of positionals.length > 0 ? positionals : PARTS) await (await import(`./${name}.ts`)).run(values.model)
