import { useEffect, useRef, useState } from "react";
import { Correction, describeResult, ResultName, resultUrl, useSearchResults } from "../search/results";
import { useChosenDate } from "../ui/AsOf";
import { Combobox, type Option } from "../ui/Combobox";
import { buildUrl, navigate } from "./urls";

const MAX_RESULTS = 10;

export function GlobalSearch() {
  const [text, setText] = useState("");
  const day = useChosenDate().as_of?.slice(0, 10);
  const input = useRef<HTMLInputElement>(null);
  const { query, busy } = useSearchResults(text, MAX_RESULTS);

  useEffect(() => {
    function focus(event: KeyboardEvent) {
      const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
      if ((event.key === "/" && !typing) || (event.key === "k" && (event.metaKey || event.ctrlKey))) {
        event.preventDefault();
        input.current?.focus();
      }
    }
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);

  // The results for the previous text stay while the next ones load, unless the box has been emptied since.
  const [hasResults, setHasResults] = useState(false);
  if (hasResults !== (text.trim() !== "" && (hasResults || !busy))) setHasResults(!hasResults);
  const found = hasResults ? query.data : undefined;
  const options = (found?.results ?? []).map(
    (result): Option => ({
      key: resultUrl(result),
      pick: () => navigate(resultUrl(result)),
      content: (
        <>
          <ResultName result={result} />
          <span className="place">{describeResult(result)}</span>
        </>
      ),
    }),
  );
  if (found?.more.length) {
    options.push({ key: "all", content: "See all results", pick: () => navigate(buildUrl(["search"], { q: text })) });
  }
  return (
    <Combobox
      ref={input}
      label="Search everything"
      shortcut="/"
      text={text}
      onText={setText}
      sections={[{ options }]}
      busy={busy}
      note={found?.corrected ? <Correction to={found.corrected} /> : day && `As of ${day}`}
      error={query.error}
    />
  );
}
