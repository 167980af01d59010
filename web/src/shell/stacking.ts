// Views that open over another. Closing one is the same as the browser's Back, wherever that leads to the view under it.
import { navigate } from "wouter/use-browser-location";

export const OVER = { over: true };

export const openOver = (address: string) => navigate(address, { state: OVER });

/** `under` is where to go if the reader came here by a link from elsewhere. */
export function closeOver(under: string) {
  if (history.state?.over) history.back();
  else navigate(under, { replace: true });
}
