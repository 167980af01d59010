import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { type Params, type Route, request } from "../api/client";
import { showLatest } from "../api/edits";
import { ActionButton } from "./ActionButton";
import { downloadFile } from "./download";

interface Props<P extends Route> {
  route: P;
  params: Params<P>;
  /** The file's name, without its suffix. */
  name: string;
  format: "csv" | "html";
  children: ReactNode;
}

/** Downloads a route's response as a file. A plain link would not send the API key. */
export function DownloadButton<P extends Route>({ route, params, name, format, children }: Props<P>) {
  async function download() {
    const response = await request(route, { ...params, format });
    // A saved file loses its headers, so its name carries the warning.
    const warning = response.headers.has("Headwater-Incomplete") ? "-incomplete" : "";
    downloadFile(await response.blob(), `${name}${warning}.${format}`);
    await showLatest(); // The file has the server's latest rows, so the screen must too.
  }
  return (
    <ActionButton act={download}>
      <Download /> {children}
    </ActionButton>
  );
}
