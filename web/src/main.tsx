import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/queries";
import { App } from "./shell/App";
import { AppRouter } from "./shell/AppRouter";
import { applyChosenTheme } from "./shell/ThemeButton";
import "./styles/index.css";

applyChosenTheme();
createRoot(document.getElementById("app") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <AppRouter>
        <App />
      </AppRouter>
    </QueryClientProvider>
  </StrictMode>,
);
