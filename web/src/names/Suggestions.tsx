import { usePages } from "../api/queries";
import { Code } from "../ui/Code";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { AcceptSuggestion } from "./AcceptSuggestion";

const NONE = <p className="muted">There is nothing to suggest.</p>;

/** Lists what could be registered, mapped or aliased on the whole server, each with its evidence and its command. */
export function Suggestions() {
  return (
    <Section title="Suggestions" aside={<span className="muted">For all datastores</span>}>
      <LoadedList
        pages={usePages("/suggestions", { limit: 5 }, { keyOf: ({ choices }) => choices[0]?.command ?? "" })}
        empty={NONE}
      >
        {(suggestions) => (
          <div className="stack">
            {suggestions.map(({ kind, evidence, choices }) => (
              <div key={choices[0]?.command} className="box padded stack">
                <p className="reason">{evidence}</p>
                {choices.map(({ effect, examples, command, edit }) => (
                  <div key={command} className="stack">
                    <p className="muted reason">
                      {effect} {examples.length > 0 && `For example: ${examples.join("; ")}.`}
                    </p>
                    <Code text={command} />
                    <div className="row">
                      <AcceptSuggestion kind={kind} edit={edit} />
                    </div>
                  </div>
                ))}
              </div>
            ))}
          </div>
        )}
      </LoadedList>
    </Section>
  );
}
