import { Link } from "wouter";

export function Stat({ label, value, hint, href }: { label: string; value: string; hint?: string; href?: string }) {
  const content = (
    <>
      <span className="muted">{label}</span>
      <strong>{value}</strong>
      {hint && <span className="muted small">{hint}</span>}
    </>
  );
  return href ? (
    <Link href={href} className="box stat">
      {content}
    </Link>
  ) : (
    <div className="box stat">{content}</div>
  );
}
