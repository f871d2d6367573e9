import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { HashRouter } from "react-router";

import { queries } from "./api/queries";
import { takeKeyFromLink } from "./api/session";
import { App } from "./shell/App";
import "./styles/index.css";

const linkedKey = takeKeyFromLink();
const root = document.getElementById("root");

if (root) {
  createRoot(root).render(
    <StrictMode>
      <QueryClientProvider client={queries}>
        {/* Filters live in the URL, and a field that is typed into must change at once. */}
        <HashRouter useTransitions={false}>
          <App linkedKey={linkedKey} />
        </HashRouter>
      </QueryClientProvider>
    </StrictMode>,
  );
}
