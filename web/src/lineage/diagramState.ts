// Keeps what the user has selected, opened and moved on a diagram in the address.
import { useMemo } from "react";
import type { Point } from "../canvas/layout";
import { type Param, paramChange, textParam, useParam } from "../shell/params";
import { setQuery } from "../shell/urls";
import type { Focus, OpenCards } from "./model";

/** `12_14all` means that card 12 lists its first fields, and that card 14 lists all of its fields. */
const openCardsParam = (name: string): Param<OpenCards> => ({
  name,
  parse: (text = "") =>
    new Map([...text.matchAll(/(\d+)(all)?/g)].map(([, id = "", all]) => [id, all ? "all" : "some"])),
  format: (cards) => [...cards].map(([id, how]) => (how === "all" ? `${id}all` : id)).join("_"),
});

/** `12.40.-8` means that the box of group 12 was dragged to x = 40 and y = -8. */
const positionsParam = (name: string): Param<ReadonlyMap<string, Point>> => ({
  name,
  parse: (text = "") =>
    new Map(
      [...text.matchAll(/(\d+)\.(-?\d{1,7})\.(-?\d{1,7})/g)].map(([, id = "", x, y]) => [
        id,
        { x: Number(x), y: Number(y) },
      ]),
    ),
  format: (positions) => [...positions].map(([id, { x, y }]) => `${id}.${x}.${y}`).join("_"),
});

const diagramParams = (prefix: string) => ({
  card: textParam(`${prefix}card`),
  field: textParam(`${prefix}field`),
  connection: textParam(`${prefix}connection`),
  list: textParam(`${prefix}list`),
  openCards: openCardsParam(`${prefix}fields`),
  moved: positionsParam(`${prefix}moved`),
});

export const ASSET_DIAGRAM = diagramParams("");
/** An asset's diagram can lie on top of a datastore's, so the two need different names in one address. */
export const DATASTORE_DIAGRAM = diagramParams("view.");

/** `home` is the card of a field for which the address names no card. */
export function useDiagramState(params: ReturnType<typeof diagramParams>, home?: string) {
  const [[card], [field], [connection], [list]] = [
    useParam(params.card),
    useParam(params.field),
    useParam(params.connection),
    useParam(params.list),
  ];
  const [openCards, setOpenCards] = useParam(params.openCards);
  const [moved, setMoved] = useParam(params.moved);
  const focus = useMemo<Focus>(
    () => ({ card: card ?? (field && home), field, connection, list }),
    [card, field, connection, list, home],
  );
  /** `also` has other changes to the address, which must take effect together with the selection. */
  function setFocus(next: Focus, also = {}) {
    setQuery({
      ...paramChange(params.card, next.field && next.card === home ? undefined : next.card),
      ...paramChange(params.field, next.field),
      ...paramChange(params.connection, next.connection),
      ...paramChange(params.list, next.list),
      ...also,
    });
  }
  return { focus, setFocus, openCards, setOpenCards, moved, setMoved };
}

export type DiagramState = ReturnType<typeof useDiagramState>;
