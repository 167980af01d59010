export { navigate as openOverlay, returnTo as closeOverlay } from "./urls";
export const OVERLAY_STATE = undefined;
