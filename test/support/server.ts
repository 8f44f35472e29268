// What tests ask of a host's server beyond what qualification and experiments do.
import { get } from "node:http"
import { createInterface } from "node:readline"

const lastPrompt = async (server, id) => (await server.history(id)).findLast(({ role }) => role === "user")?.raw

function v1({ request, ...server }) {
  async function post(id, action, body) {
    const { directory } = await request("GET", `/session/${id}`)
    return request("POST", `/session/${id}/${action}?directory=${encodeURIComponent(directory)}`, body)
  }
  return {
    eventPath: "/global/event",
    readEvent: ({ payload }) => ({ type: payload.type, data: payload.properties ?? {} }),
    generate: () => Promise.reject(new Error("OpenCode V1 has no generate call")),
    fork: async (id) => (await post(id, "fork", {})).id,
    undo: async (id) => post(id, "revert", { messageID: (await lastPrompt(server, id))?.info.id }),
  }
}

function v2({ request, ...server }) {
  const post = async (id, action, body = {}) => (await request("POST", `/api/session/${id}/${action}`, body))?.data
  return {
    eventPath: "/api/event",
    readEvent: ({ type, data = {} }) => ({ type, data }),
    generate: async (id, prompt) => (await post(id, "generate", { prompt })).text,
    fork: async (id) => (await post(id, "fork")).id,
    async undo(id) {
      await post(id, "revert/stage", { messageID: (await lastPrompt(server, id))?.id, files: false })
      await post(id, "revert/commit")
    },
  }
}

/** Resolves once the first event is in, so that none after it is missed. */
function follow(url, auth, take) {
  return new Promise((resolve, reject) => {
    function read(response) {
      if (response.statusCode !== 200) reject(new Error(`${url} was answered with ${response.statusCode}`))
      const lines = createInterface({ input: response })
      lines.on("error", reject).on("line", (line) => {
        if (!line.startsWith("data:")) return
        take(JSON.parse(line.slice("data:".length)))
        resolve(undefined)
      })
    }
    get(url, { auth, agent: false }, read).on("error", reject)
  })
}

/**
 * Adds `fork`, `undo` of the last turn, V2's side question `generate`, and `events`: every event so far, of all projects,
 * under the host's own names.
 */
export async function withTestCalls(line, server) {
  const { eventPath, readEvent, ...calls } = { v1, v2 }[line](server)
  const events = []
  await server.wait(
    "Following events",
    follow(server.url + eventPath, server.auth, (json) => events.push(readEvent(json))),
  )
  return { ...server, ...calls, events }
}
