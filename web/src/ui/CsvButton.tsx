import type { Params, Route } from "../api/client";
import { DownloadButton } from "./DownloadButton";

export const CsvButton = <P extends Route>(props: { route: P; params: Params<P>; name: string }) => (
  <DownloadButton {...props} format="csv">
    CSV
  </DownloadButton>
);
