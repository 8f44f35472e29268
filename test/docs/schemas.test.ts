import { expect, test } from "vitest"
import * as z from "zod/mini"
import { receipt } from "../../records/receipt-schema.ts"
import { record } from "../../records/schema.ts"
import { projectSettingsSchema, userSettingsSchema } from "../../workspace/settings-schema.ts"

test.each([
  ["project-config", projectSettingsSchema],
  ["user-config", userSettingsSchema],
  ["receipt", receipt],
  ["record", record],
])("the published schema %s is the one that is enforced", async (name, schema) => {
  const json = JSON.stringify(z.toJSONSchema(schema, { io: "input" }), null, 2)
  await expect(`${json}\n`).toMatchFileSnapshot(`../../docs/schemas/${name}.json`)
})
