/** The fields that say what is wanted. The hub checks them; the limits here are a courtesy. */

import type { Amount, Choice, Choices, Kind, Wish } from "../api";
import { h, setText } from "./dom";
import { field, numberInput } from "./field";
import { localText } from "./time";

export class WishFields {
  private choices: Choice[] = [];
  private amounts: [Amount, HTMLInputElement][] = [];
  readonly select = h("select");
  private readonly hint = h("div", { class: "hubslice-muted" });
  private readonly hours = numberInput({ value: "4", max: "720", required: "" });
  private readonly hoursField = field("Hours", this.hours);
  private readonly numbers = h("div", { class: "hubslice-numbers" });
  private readonly team = h("select");
  private readonly teamField = field("Team that pays", this.team);
  readonly node = h("div", {}, field("Ask for", this.select, this.hint), this.numbers);

  constructor(private readonly onChange: () => void) {
    this.select.addEventListener("change", () => this.showChoice());
    this.numbers.addEventListener("input", onChange);
    this.team.addEventListener("change", onChange);
  }

  offer({ choices, teams = [], team }: Choices): void {
    this.choices = choices;
    if (teams.length > 1) {
      if (!team) this.team.append(new Option("Choose…", ""));
      this.team.append(...teams.map((name) => new Option(name, name, false, name === team)));
    }
    for (const label of new Set(choices.map((choice) => choice.group))) {
      const members = choices.filter((choice) => choice.group === label);
      const options = members.map((choice) => new Option(choice.label, choice.key));
      this.select.append(h("optgroup", { label }, ...options));
    }
    this.showChoice();
  }

  /** Leaves what has been typed, if the present choice will do. False if none is of this kind. */
  choose(kind: Kind | null, stopCode: string | null): boolean {
    // More time is for the template where its grant ends, and for the size where that shrinks.
    const isForTemplate = stopCode === "grant";
    const fitting = this.choices.filter(
      (it) => it.kind === kind && (kind !== "hours" || "template" in it.fields === isForTemplate),
    );
    const [first] = fitting;
    if (first && !fitting.some((it) => it === this.choice)) {
      this.select.value = first.key;
      this.showChoice();
    }
    return !kind || !!first;
  }

  /** Throws, with a message fit to show, while something is missing or out of range. */
  read(): Wish {
    const invalid = this.numbers.querySelector<HTMLInputElement>("input:invalid");
    if (invalid) {
      throw new Error(`${invalid.labels?.[0]?.textContent}: ${invalid.validationMessage}`);
    }
    const typed = this.amounts.filter(([, input]) => input.value);
    if (this.amounts.length && !typed.length) throw new Error("Say how much you need.");
    const wish = { ...this.choice?.fields };
    if (this.teamField.isConnected) {
      if (!this.team.value) throw new Error("Choose the team that pays.");
      wish.team = this.team.value;
    }
    if (this.hours.isConnected) wish.hours = this.hours.valueAsNumber;
    for (const [{ name, scale }, { valueAsNumber }] of typed) {
      wish[name] = scale > 1 ? Math.round(valueAsNumber * scale) : valueAsNumber;
    }
    return wish;
  }

  private get choice(): Choice | undefined {
    return this.choices.find((choice) => choice.key === this.select.value);
  }

  private showChoice(): void {
    const { choice } = this;
    if (!choice) return;
    setText(this.hint, localText(choice.hint_parts));
    this.amounts = choice.amounts.map((amount) => [
      amount,
      numberInput({ value: String(amount.suggested ?? ""), max: String(amount.most) }),
    ]);
    this.numbers.replaceChildren(...this.amounts.map(([{ label }, input]) => field(label, input)));
    // More budget lasts until its period ends.
    if (choice.kind !== "budget") this.numbers.append(this.hoursField);
    // Whatever else is asked for is for this server, whose team is settled.
    if (choice.kind === "template" && this.team.length) this.node.append(this.teamField);
    else this.teamField.remove();
    this.onChange();
  }
}
