import type { Settings } from "../../candidates/types.ts"
import type { Conversation } from "../conversation.ts"
import { splitModel } from "../host.ts"
import type { Setting } from "../start.ts"
import type { Ask } from "../threads/router.ts"
import { Threads } from "../threads/threads.ts"
import { THREAD_COMMAND } from "../tools.ts"
import type { Context } from "./types.ts"

export async function startThreads(
  setting: Setting,
  settings: Settings,
  context: Context,
  conversationOf: (session: string) => Promise<Conversation>,
): Promise<Threads> {
  // No session hook sees this call, so it gets no block and cannot be routed in turn.
  const ask: Ask = async ({ model, prompt, signal }) =>
    (await context.experimental.generate.text({ prompt, model: splitModel(model) }, { signal })).text
  const threads = new Threads(setting, settings, ask)
  await context.command.transform((commands) =>
    commands.add({
      ...THREAD_COMMAND,
      async execute({ sessionID, prompt, delivery }) {
        const { notice, message } = threads.switch(await conversationOf(sessionID), prompt.text)
        setting.host.notify(notice, sessionID).catch(setting.log)
        if (message) await context.session.prompt({ ...prompt, sessionID, text: message, delivery })
      },
    }),
  )
  return threads
}
