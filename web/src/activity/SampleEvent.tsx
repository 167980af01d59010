import { useState } from "react";
import { request } from "../api/client";
import { applyEdit } from "../api/edits";
import { Restricted } from "../shell/Restricted";
import { ActionButton } from "../ui/ActionButton";
import { Code } from "../ui/Code";

const NAMESPACE = "sample";

/** One run that totals a table's amounts. Its run id is fixed, so sending it again adds no second run. */
function sampleEvent() {
  const orders = { namespace: NAMESPACE, name: "shop.orders" };
  const total = { inputFields: [{ ...orders, field: "amount" }] };
  return JSON.stringify({
    eventType: "COMPLETE",
    eventTime: new Date().toISOString(),
    producer: "https://example.com/sample",
    run: { runId: "00000000-0000-4000-8000-000000000001" },
    job: { namespace: NAMESPACE, name: "sum_revenue" },
    inputs: [orders],
    outputs: [{ namespace: NAMESPACE, name: "shop.revenue", facets: { columnLineage: { fields: { total } } } }],
  });
}

/** Offers an OpenLineage event that needs no tool and no file. `url` is the server's address. */
export function SampleEvent({ url, needsKey }: { url: string; needsKey: boolean }) {
  const [body] = useState(sampleEvent);
  const headers = `-H 'Content-Type: application/json'${needsKey ? " -H 'Authorization: Bearer KEY'" : ""}`;
  return (
    <div className="stack">
      <strong>To see how it looks</strong>
      <div className="row">
        <Restricted needs="administer" to="send a sample event from this page">
          <ActionButton
            className="button primary"
            act={() => applyEdit(request("/lineage", {}, { method: "POST", body }))}
          >
            Send a sample event
          </ActionButton>
        </Restricted>
        <span className="muted">
          To remove it later, run <code>headwater purge --namespace {NAMESPACE}</code>.
        </span>
      </div>
      <details>
        <summary>Send it with curl</summary>
        <Code text={`curl ${new URL("api/v1/lineage", url)} ${headers} -d '${body}'`} />
      </details>
    </div>
  );
}
