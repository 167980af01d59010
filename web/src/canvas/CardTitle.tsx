import { Fragment } from "react";
import type { DistinctName } from "../assets/names";

/** Shows the end of a name, which tells the card from the others, below whatever comes before that end. */
export function CardTitle({ name, distinct: { short, where } }: { name: string; distinct: DistinctName }) {
  const ending = where ? short.slice(0, -` (${where})`.length) : short;
  return (
    <>
      <span className="qualifier">{name.endsWith(ending) && name.slice(0, name.length - ending.length)}</span>
      <strong>
        {/* From far away a name takes several lines, and should break between its words. */}
        {short.split(/(?<=[._/])/).map((part, index) => (
          <Fragment key={index}>
            {index > 0 && <wbr />}
            {part}
          </Fragment>
        ))}
      </strong>
    </>
  );
}
