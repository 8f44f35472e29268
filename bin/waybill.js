#!/usr/bin/env node
import { load } from "./load.js"

// Here, so that it also covers a command that cannot be loaded. Node's own code, 1, would pass for a failed audit.
process.on("uncaughtException", (error) => {
  const told = String(error?.stack ?? error).replace(/(?!\n)\p{Cc}/gu, "?")
  console.error(
    `waybill: It could not finish, through no fault in what you gave it. If this stays, please report it.\n${told}`,
  )
  process.exit(4)
})

await load("command")
