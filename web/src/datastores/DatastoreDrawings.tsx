import { useState } from "react";
import { BetweenView } from "./BetweenView";
import { GroupsView } from "./GroupsView";
import { MapView } from "./MapView";

interface Props {
  name: string;
  showsGroups: boolean;
  /** The partner whose lineage with the datastore is shown. */
  between: string | undefined;
}

/** Shows a datastore's map or a view that covers it. A covered map stays mounted, so that it keeps its pan and zoom. */
export function DatastoreDrawings({ name, showsGroups, between }: Props) {
  const covered = showsGroups || between !== undefined;
  const [hasMap, setHasMap] = useState(false);
  if (!covered && !hasMap) setHasMap(true);
  return (
    <div className="layers">
      {hasMap && (
        <div className="fill" inert={covered}>
          <MapView name={name} covered={covered} />
        </div>
      )}
      {showsGroups && <GroupsView name={name} />}
      {between && <BetweenView key={between} name={name} other={between} />}
    </div>
  );
}
