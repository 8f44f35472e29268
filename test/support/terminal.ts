import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import which from "which"

export const hasTmux = which.sync("tmux", { nothrow: true }) !== null

/** The host's own terminal interface, wide enough for its sidebar. */
export async function openTerminal(stage, directory, ...args) {
  const env = { ...stage.env, TERM: "xterm-256color", LANG: "C.UTF-8" }
  const tmux = (...words) => execFileSync("tmux", ["-S", join(stage.root, "tmux"), ...words], { env, encoding: "utf8" })
  const screen = () => tmux("capture-pane", "-p")
  const shows = (pattern) => expect.poll(screen, { timeout: 90_000, interval: 300 }).toMatch(pattern)
  tmux("new-session", "-d", "-x", "150", "-y", "50", "-c", directory, stage.host.binary, ...args)
  onTestFinished(() => void tmux("kill-server"))
  await shows(/Ask anything.*m1/s)
  return {
    screen,
    shows,
    press: (key) => tmux("send-keys", key),
    async enter(text, echo = text) {
      tmux("send-keys", "-l", text)
      await shows(echo)
      tmux("send-keys", "Enter")
    },
  }
}
