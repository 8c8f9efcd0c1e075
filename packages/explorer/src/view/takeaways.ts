import type { ModelledComparison } from "@nvmeof/experiment";
import { commandMarkup, type Content, tag } from "@nvmeof/report/page";
import { fileNameOf } from "@nvmeof/workload";
import { without } from "../address.js";
import type { Form } from "../exploration.js";

const DOWNLOADS = {
  "report.html": "Save the report",
  "scenario.yaml": "Save the scenario",
  "results.json": "Save the figures as JSON",
};

export function takeawaysMarkup({ command }: ModelledComparison, form: Form): Content {
  const query = without(form.address, "pin").toString();
  const names = form.question.input.files?.map(fileNameOf) ?? [];
  const where = names.length > 0 ? `, where it can find ${names.join(" and ")}` : "";
  return [
    tag("h2", {}, "Take it away"),
    tag("p", {}, `This command gives the same figures again${where}:`),
    commandMarkup(command),
    tag(
      "p",
      { class: "buttons" },
      tag("button", { type: "button", "data-copy": "command" }, "Copy the command"),
      Object.entries(DOWNLOADS).map(([name, text]) =>
        tag("a", { href: `${name}?${query}`, download: name }, text),
      ),
    ),
  ];
}
