// Keeps a map's selection and unfolded cards in the address. The views that open from a map carry these parameters, so
// that the way back leads to the map as it was left.
import { countParam, flagParam, listParam, type Param, textParam } from "../shell/params";
import { buildUrl, useQueryString } from "../shell/urls";
import { CARDS_PER_PAGE, type MapExpansion } from "./visibleMap";

const UNFOLDED_LIST = listParam("unfold");

/** Each unfolded card is written as its node's id, after `one ` or `all `. */
export const UNFOLDED: Param<MapExpansion["opened"]> = {
  name: UNFOLDED_LIST.name,
  parse: (text) =>
    new Map(UNFOLDED_LIST.parse(text).map((item) => [item.slice(4), item.startsWith("all ") ? "all" : "one"])),
  format: (opened) => UNFOLDED_LIST.format([...opened].map(([id, how]) => `${how} ${id}`)),
};
export const SHOWN = {
  upstream: countParam("upstream", CARDS_PER_PAGE),
  downstream: countParam("downstream", CARDS_PER_PAGE),
};
export const SELECTED_CARD = textParam("partner");
export const SELECTED_FLOW = textParam("flow");

/** Says that the other end of the view between two places is a namespace, even if a datastore has its name. */
export const IS_NAMESPACE = flagParam("namespace");

const MAP_PARAMS = [UNFOLDED, SHOWN.upstream, SHOWN.downstream, SELECTED_CARD, SELECTED_FLOW];

/** Returns a function that gives the URL of one of a datastore's views, with the state of its map. */
export function useViewUrl(datastore: string) {
  const query = useQueryString();
  const kept = Object.fromEntries(MAP_PARAMS.map(({ name }) => [name, query[name]]));
  return (view: string[] = [], more: Record<string, string | undefined> = {}) =>
    buildUrl(["datastores", datastore, ...view], { ...kept, ...more });
}
