import "./theme.css";
import "./base.css";
import "./controls/controls.css";
import "./frame.css";
import { effect } from "@preact/signals";
import { render } from "preact";
import { App } from "./App";
import { runShortcut } from "./commands";
import { followSelection } from "./state/selection";
import { bench, followStudy } from "./state/study";

effect(() => {
  document.title = bench.value ? `${bench.value.form.name} · Tilewright` : "Tilewright";
});
addEventListener("keydown", runShortcut);
followSelection();
void followStudy();
render(<App />, document.body);
