import { Menu } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import type { Status } from "../api/types";
import icon from "../icon.svg";
import { useChosenDate } from "../ui/AsOf";
import { FilterChip } from "../ui/FilterChip";
import { number } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Account } from "./Account";
import { GlobalSearch } from "./GlobalSearch";
import { ThemeButton } from "./ThemeButton";
import { isDatedPage } from "./urls";

const SECTIONS = [
  { label: "Assets", pages: ["assets", "connections"] },
  { label: "Datastores", pages: ["datastores"] },
  { label: "Incidents", pages: ["incidents"] },
  { label: "Tags", pages: ["tags"] },
  { label: "Unused", pages: ["unused"] },
  { label: "Coverage", pages: ["coverage"] },
  { label: "Activity", pages: ["runs", "jobs", "events", "changes", "pending-work", "failed-work"] },
  { label: "Exclusions", pages: ["exclusions"] },
  { label: "Manage", pages: ["manage"] },
  { label: "Tools", pages: ["tools"] },
];

export function TopBar({ page, status, isOffline }: { page: string; status: Status; isOffline: boolean }) {
  const [date, [path]] = [useChosenDate().as_of, useLocation()];
  const [menuOpen, setMenuOpen] = useState(false); // only a narrow screen has the menu
  return (
    <header className="top-bar">
      <a className="skip button" href="#content">
        Skip to the content
      </a>
      <Link href="/" className="brand">
        <img src={icon} alt="" width={22} height={22} />
        Headwater
      </Link>
      <IconButton
        icon={Menu}
        label="Menu"
        className="icon-button menu-button"
        aria-expanded={menuOpen}
        onClick={() => setMenuOpen(!menuOpen)}
      />
      <nav aria-label="Sections">
        {SECTIONS.map(({ label, pages }) => (
          <Link
            key={label}
            href={`/${pages[0]}`}
            aria-current={pages.includes(page) ? "page" : undefined}
            onClick={() => setMenuOpen(false)}
          >
            {label}
          </Link>
        ))}
      </nav>
      <span className="row" role="status">
        {isOffline && (
          <span className="badge bad" title="The server is not answering, so this page may be out of date">
            Not up to date
          </span>
        )}
      </span>
      {date && isDatedPage(path) && <FilterChip text={`As of ${date.slice(0, 10)}`} clears={["as_of"]} />}
      {status.pending > 0 && (
        <Link href="/pending-work" className="badge warn" title="Input that is stored, and not yet in the graph">
          {number(status.pending)} pending
        </Link>
      )}
      {status.failed_work > 0 && (
        <Link href="/failed-work" className="badge bad" title="Input that could not be applied to the graph">
          {number(status.failed_work)} failed
        </Link>
      )}
      <GlobalSearch />
      <ThemeButton />
      <Account role={status.role} />
    </header>
  );
}
