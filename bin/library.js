import { load } from "./load.js"

export const { auditWorktree, check, compile, parseInput, readSession, reconcile, stateFolder, worktreeFolder } =
  await load("library")
