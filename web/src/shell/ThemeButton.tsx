import { Moon, Sun } from "lucide-react";
import { useState } from "react";
import { IconButton } from "../ui/IconButton";

const ITEM = "headwater.theme";

/** Until someone chooses, the theme is the system's. */
export function applyChosenTheme() {
  const chosen = localStorage.getItem(ITEM);
  if (chosen) document.documentElement.dataset.theme = chosen;
}

export function currentTheme(): string {
  return (
    document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")
  );
}

export function ThemeButton() {
  const [theme, setTheme] = useState(currentTheme);
  const other = theme === "dark" ? "light" : "dark";
  function change() {
    localStorage.setItem(ITEM, other);
    applyChosenTheme();
    setTheme(other);
  }
  return <IconButton icon={other === "dark" ? Moon : Sun} label={`Use the ${other} theme`} onClick={change} />;
}
