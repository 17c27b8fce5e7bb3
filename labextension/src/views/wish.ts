/** The fields that say what is wanted. The hub checks them; the limits here are a courtesy. */

import type { Amount, Choice, Kind, Wish } from "../api";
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
  readonly node = h("div", {}, field("Ask for", this.select, this.hint), this.numbers);

  constructor(private readonly onChange: () => void) {
    this.select.addEventListener("change", () => this.showChoice());
    this.numbers.addEventListener("input", onChange);
  }

  offer(choices: Choice[]): void {
    this.choices = choices;
    for (const label of new Set(choices.map((choice) => choice.group))) {
      const members = choices.filter((choice) => choice.group === label);
      const options = members.map((choice) => new Option(choice.label, choice.key));
      this.select.append(h("optgroup", { label }, ...options));
    }
    this.showChoice();
  }

  /** Leaves what has been typed, if the present choice is of this kind. */
  choose(kind: Kind | null): void {
    const first = this.choices.find((choice) => choice.kind === kind);
    if (!first || this.choice?.kind === kind) return;
    this.select.value = first.key;
    this.showChoice();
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
      numberInput({ value: String(amount.suggested ?? "") }),
    ]);
    this.numbers.replaceChildren(...this.amounts.map(([{ label }, input]) => field(label, input)));
    // More budget lasts until its period ends.
    if (choice.kind !== "budget") this.numbers.append(this.hoursField);
    this.onChange();
  }
}
