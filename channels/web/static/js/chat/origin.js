// Who sent a message that no person wrote.

import { _ } from "../texts.js";

export const originOf = (name) =>
  name === "/jobs" ? _("From a background job") : _("From the extension {name}", { name });
