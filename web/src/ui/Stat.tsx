import { Link } from "wouter";
import { number } from "./format";

/** A large figure, which opens the list behind it. */
export const Stat = ({ label, value, hint, href }: { label: string; value: string; hint?: string; href: string }) => (
  <Link href={href} className="box stat">
    <span className="muted">{label}</span>
    <strong>{value}</strong>
    {hint && <span className="muted small">{hint}</span>}
  </Link>
);

/** A count in a table or a sentence, which opens its list unless that is empty. */
export const CountLink = ({ value, href, title }: { value: number; href: string; title: string }) =>
  value ? (
    <Link href={href} title={title}>
      {number(value)}
    </Link>
  ) : (
    "0"
  );
