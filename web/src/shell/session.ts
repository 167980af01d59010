import { createContext, use } from "react";
import type { Status } from "../api/types";

export const RoleContext = createContext<Status["role"]>("viewer");

/** What the key in use allows. The server enforces it; this only decides which controls to show. */
export function useMay() {
  const role = use(RoleContext);
  return { edit: role === "manager" || role === "admin", administer: role === "admin" };
}
