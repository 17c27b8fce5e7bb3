/**
 * Saving the open documents of every tab of this server: Notebook 7 gives each its own tab.
 * The Lab extension does the saving. The widget is a bundle apart, and reaches it the same way.
 */

import { messageOf } from "./api";

const ROLL_CALL_MS = 400;
const PATIENCE_MS = 20_000;
const NO_SAVER = "HubSlice's Lab extension is off, so documents cannot be saved from here.";
const NO_ANSWER = "Saving has not finished. A dialog may be waiting, here or in another tab.";

interface Message {
  type: "save" | "saving" | "saved";
  round: string;
  tab?: string;
  failure?: string;
}

const channelName = (baseUrl: string) => `hubslice:saving:${baseUrl}`;

/** Has this tab answer `saveEverywhere` for as long as it is open. */
export function offerSaving(baseUrl: string, save: () => Promise<void>): void {
  const channel = new BroadcastChannel(channelName(baseUrl));
  const tab = `${channel.name} ${Math.random()}`;
  // The lock shows that this tab exists, even while it is too busy to answer. Plain HTTP has none.
  void navigator.locks?.request(tab, () => new Promise(() => {}));
  channel.onmessage = async ({ data: { type, round } }: MessageEvent<Message>) => {
    if (type !== "save") return;
    channel.postMessage({ type: "saving", round, tab } satisfies Message);
    const failure = await save().then(() => undefined, messageOf);
    channel.postMessage({ type: "saved", round, tab, failure } satisfies Message);
  };
}

/** Rejects, with a message fit to show, unless every tab has saved all that it has open. */
export async function saveEverywhere(baseUrl: string): Promise<void> {
  const locks = (await navigator.locks?.query())?.held ?? [];
  const channel = new BroadcastChannel(channelName(baseUrl));
  const names = locks.map((lock) => lock.name);
  const tabs = new Set(names.filter((name) => name?.startsWith(`${channel.name} `)));
  const saved = new Map<string | undefined, string | undefined>();
  const round = String(Math.random());
  channel.onmessage = ({ data }: MessageEvent<Message>) => {
    if (data.round !== round) return;
    tabs.add(data.tab);
    if (data.type === "saved") saved.set(data.tab, data.failure);
  };
  channel.postMessage({ type: "save", round } satisfies Message);

  const deadline = Date.now() + PATIENCE_MS;
  do await new Promise((resume) => setTimeout(resume, ROLL_CALL_MS));
  while (saved.size < tabs.size && Date.now() < deadline);
  channel.close();

  const failures = [...saved.values()].filter(Boolean);
  if (saved.size < tabs.size) failures.push(NO_ANSWER);
  if (!tabs.size) failures.push(NO_SAVER);
  if (failures.length) throw new Error(failures.join(" "));
}
