import { useRead } from "../api/queries";
import { Loaded } from "../ui/Loaded";
import { Aliases } from "./Aliases";
import { Mappings } from "./Mappings";
import { Suggestions } from "./Suggestions";

/** Shows what joins two names for one dataset, and what else could. */
export function NamesTab() {
  return (
    <>
      <Aliases />
      <Loaded query={useRead("/datastores", { limit: 1000 })}>{({ items }) => <Mappings datastores={items} />}</Loaded>
      <Suggestions />
    </>
  );
}
