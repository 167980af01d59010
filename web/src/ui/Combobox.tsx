import { Search } from "lucide-react";
import {
  type KeyboardEvent,
  type ReactNode,
  type Ref,
  useEffect,
  useEffectEvent,
  useId,
  useRef,
  useState,
} from "react";
import { retryFailed } from "../api/queries";
import { QueryError } from "./ErrorMessages";

export interface Option {
  key: string;
  content: ReactNode;
  pick: () => void;
}

interface Props {
  label: string;
  text: string;
  onText: (text: string) => void;
  sections: { title?: string; options: Option[] }[];
  /** The options are not yet those for `text`. Enter then waits for them. */
  busy?: boolean;
  /** A remark above the options. */
  note?: ReactNode;
  error?: Error | null;
  shortcut?: string;
  ref?: Ref<HTMLInputElement>;
}

/** A search box with a list of results, which the user can choose from with the arrow keys and Enter. */
export function Combobox({ label, text, onText, sections, busy, note, error, shortcut, ref }: Props) {
  const id = useId();
  const [wanted, setWanted] = useState(false);
  const box = useRef<HTMLDivElement>(null);
  const [position, setPosition] = useState<number>(); // undefined until an arrow key is pressed
  const [isEntered, setEntered] = useState(false);
  const options = sections.flatMap((section) => section.options);
  const open = wanted && (options.length > 0 || text.trim() !== "" || Boolean(error));
  const active = Math.min(position ?? 0, options.length - 1);

  useEffect(() => {
    if (open) document.getElementById(`${id}${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, open, active]);

  function pick(option: Option | undefined) {
    if (!option) return;
    setWanted(false);
    onText("");
    box.current?.querySelector("input")?.blur(); // or the next shortcut would be typed into the box
    option.pick();
  }

  const finishEnter = useEffectEvent(() => {
    setEntered(false);
    if (open) pick(options[active]);
  });
  useEffect(() => {
    if (isEntered && !busy) finishEnter();
  }, [isEntered, busy]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const step = event.key === "ArrowDown" ? 1 : options.length - 1;
      setPosition(open && options.length ? (active + step) % options.length : undefined);
      setWanted(true);
    } else if (event.key === "Enter" && open && !event.nativeEvent.isComposing) {
      if (busy && position === undefined) setEntered(true);
      else pick(options[active]);
    } else if (event.key === "Escape" && open) setWanted(false);
    else return;
    event.preventDefault();
  }

  const drawn = (option: Option) => (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the text box keeps the focus and handles the keys
    <div
      key={option.key}
      id={`${id}${options.indexOf(option)}`}
      role="option"
      tabIndex={-1}
      aria-selected={option === options[active]}
      onClick={() => pick(option)}
    >
      {option.content}
    </div>
  );

  return (
    <div ref={box} className="combobox">
      <Search />
      <input
        ref={ref}
        role="combobox"
        aria-label={label}
        aria-expanded={open}
        aria-controls={id}
        aria-activedescendant={open && active >= 0 ? `${id}${active}` : undefined}
        placeholder={label}
        autoComplete="off"
        spellCheck={false}
        value={text}
        onChange={(event) => {
          onText(event.target.value);
          setPosition(undefined);
          setEntered(false);
          setWanted(true);
        }}
        onFocus={() => setWanted(true)}
        onClick={() => setWanted(true)}
        onBlur={() => setWanted(false)}
        onKeyDown={onKeyDown}
      />
      {shortcut && !text && <kbd>{shortcut}</kbd>}
      {open && (
        <div id={id} className="box suggestions" role="listbox" tabIndex={-1} onMouseDown={(e) => e.preventDefault()}>
          {error && <QueryError error={error} retry={retryFailed} />}
          {note && <p className="muted">{note}</p>}
          {sections
            .filter((section) => section.options.length)
            .map(({ title = "", options }) => (
              // biome-ignore lint/a11y/useSemanticElements: a listbox holds groups, not fieldsets
              <div key={title} role="group" aria-label={title || "Results"}>
                {title && <p className="caption">{title}</p>}
                {options.map(drawn)}
              </div>
            ))}
          {!options.length && !error && <p className="muted">{busy ? "Searching…" : "Nothing matches."}</p>}
        </div>
      )}
    </div>
  );
}
