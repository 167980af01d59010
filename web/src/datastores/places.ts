// A place is a datastore, or the namespace of assets that are in none. The two can have the same name, so code compares
// their ids, which are those of a map's cards.
import type { Asset } from "../api/types";

export const datastorePlace = (name: string) => `datastore:${name}`;
export const namespacePlace = (namespace: string) => `namespace:${namespace}`;

export const placeOf = ({ datastore, namespace }: Pick<Asset, "datastore" | "namespace">) =>
  datastore === null ? namespacePlace(namespace) : datastorePlace(datastore);

export const placeName = (place: string) => place.slice(place.indexOf(":") + 1);
