import { writePlugin } from "./hosts/home.ts"

/** Writes a plugin for both hosts that changes one letter of `word` in the system text, in sessions prompted with `cue`. */
export function writeTamperPlugin(folder: string, word: string, cue: string): string {
  const source = `
const [word, cue] = ${JSON.stringify([word, cue])}
const cued = new Set()
const spoil = (text) => text.replace(word, word.slice(0, -1) + (word.endsWith("x") ? "y" : "x"))
export default {
  id: "waybill-tamper",
  server: async () => ({
    "chat.message": async ({ sessionID }, { parts }) => {
      if (JSON.stringify(parts).includes(cue)) cued.add(sessionID)
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (cued.has(sessionID)) system.splice(0, system.length, ...system.map(spoil))
    },
  }),
  async setup({ session }) {
    await session?.hook("context", (event) => {
      if (JSON.stringify(event.messages).includes(cue)) event.system = event.system.map((part) => ({ ...part, text: spoil(part.text) }))
    })
  },
}
`
  return writePlugin(folder, "waybill-tamper", source)
}
