import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { type Params, type Route, request } from "../api/client";
import { Refusal } from "./Failure";
import { save } from "./save";

/** Saves an answer as the server writes it for spreadsheets. A plain link would lack the key. */
export function CsvButton<P extends Route>({ route, params, name }: { route: P; params: Params<P>; name: string }) {
  const download = useMutation({
    mutationFn: async () => save(await (await request(route, { ...params, format: "csv" })).blob(), `${name}.csv`),
  });
  return (
    <>
      <button type="button" className="button" disabled={download.isPending} onClick={() => download.mutate()}>
        <Download /> CSV
      </button>
      <Refusal reason={download.error?.message} />
    </>
  );
}
