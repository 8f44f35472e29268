import type { Settings } from "../../../workspace/settings.ts"
import type { PluginContext } from "../../context.ts"
import { splitModel } from "../../host.ts"
import type { Session } from "../../injector/session.ts"
import { THREAD_COMMAND, type ThreadsFeature, threadsFeature } from "../../injector/threads/feature.ts"
import type { Ask } from "../../injector/threads/router.ts"
import type { Context } from "./types.ts"

export async function startThreads(
  context: PluginContext,
  settings: Settings,
  host: Context,
  sessionOf: (session: string) => Promise<Session>,
): Promise<ThreadsFeature> {
  // No session hook sees this call, so it gets no block and cannot be routed in turn.
  const ask: Ask = async ({ model, prompt, signal }) =>
    (await host.experimental.generate.text({ prompt, model: splitModel(model) }, { signal })).text
  const threads = threadsFeature(context, settings, ask)
  await host.command.transform((commands) =>
    commands.add({
      ...THREAD_COMMAND,
      async execute({ sessionID, prompt, delivery }) {
        const { notice, message } = threads.switch(await sessionOf(sessionID), prompt.text)
        context.tell(notice, sessionID)
        if (message) await host.session.prompt({ ...prompt, sessionID, text: message, delivery })
      },
    }),
  )
  return threads
}
