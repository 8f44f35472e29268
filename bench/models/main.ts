import { parseArgs } from "node:util"

const PARTS = ["truncation", "qualify", "cache", "places", "scope", "threads", "router"]
const options = { model: { type: "string", default: "HuggingFaceTB/SmolLM2-360M-Instruct" } } as const
const { values, positionals } = parseArgs({ options, allowPositionals: true })
const unknown = positionals.find((name) => !PARTS.includes(name))
if (unknown) throw new Error(`There is no check ${unknown}. Choose from ${PARTS.join(", ")}.`)

// Truncation is a question about Ollama, and not about the model.
const all = /^https?:/.test(values.model) ? PARTS.slice(1) : PARTS
for (const name of positionals.length > 0 ? positionals : all) await (await import(`./${name}.ts`)).run(values.model)
