import type { CSSProperties } from "react";
import { TypeIcon } from "../assets/TypeIcon";
import { logoOf } from "./logos";

interface Props {
  /** A namespace, or the namespaces of a datastore. */
  namespace: string | readonly string[];
  /** The type whose neutral icon stands for a platform that has no logo. */
  type?: string;
}

/** Shows the logo of a namespace's platform, in a shade of its colour that suits the theme. */
export function PlatformLogo({ namespace, type = "datastore" }: Props) {
  const logo = [namespace].flat().map(logoOf).find(Boolean);
  if (!logo) return <TypeIcon type={type} />;
  return (
    <span
      className="type-icon logo"
      aria-hidden="true"
      title={logo.title}
      style={{ "--brand": `#${logo.hex}` } as CSSProperties}
    >
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d={logo.path} />
      </svg>
    </span>
  );
}
