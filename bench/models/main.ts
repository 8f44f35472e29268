import { parseArgs } from "node:util"
import { localEngine, remoteEngine } from "./engine.ts"

const PARTS = ["wording", "obedience", "conflict", "qualify", "truncation"]
const { values, positionals } = parseArgs({ options: { model: { type: "string" } }, allowPositionals: true })
const unknown = positionals.find((name) => !PARTS.includes(name))
if (unknown) throw new Error(`There is no study ${unknown}. Choose from ${PARTS.join(", ")}.`)
if (values.model && !/^https?:.*#./.test(values.model)) throw new Error("--model takes URL#NAME.")

console.log(`The model is ${values.model?.split("#")[1] ?? "HuggingFaceTB/SmolLM3-3B, at four bits"}.`)
const engine = values.model ? remoteEngine(values.model) : localEngine
// Truncation is a question about Ollama, and not about the model.
const all = values.model ? PARTS.slice(0, -1) : PARTS
for (const name of positionals.length > 0 ? positionals : all) await (await import(`./${name}.ts`)).run(engine)
