/** No choice is made again at run time, so nothing may lose to the budget there. */
export const BOUNDLESS = 100_000_000

/** The user's settings under which a context folder is read. All that an arm gives is in the one block that it planned. */
export const RUN_SETTINGS = {
  "waybill/config.json": JSON.stringify({ budget: BOUNDLESS, late_rules: "fold", hold: "off", home_rules: false }),
}
