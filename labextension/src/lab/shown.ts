/** Which notices the person has been shown already. */

import type { Api, Notice } from "../api";

const REMEMBERED = 200;

export class Shown {
  private readonly inThisTab = new Set<string>();

  constructor(
    private readonly api: Api,
    private readonly storageKey: string,
  ) {}

  /** Those to show now: a standing one once in each browser, and news once in any of them. */
  async claim(notices: Notice[]): Promise<Notice[]> {
    const unseen = notices.filter((notice) => this.isNewInThisBrowser(notice.id));
    const news = unseen.filter((notice) => !notice.standing).map((notice) => notice.id);
    if (!news.length) return unseen;
    // Better twice than never.
    const answer = await this.api.noteShown(news).catch(() => ({ new: news }));
    return unseen.filter((notice) => notice.standing || answer.new.includes(notice.id));
  }

  private isNewInThisBrowser(id: string): boolean {
    if (this.inThisTab.has(id)) return false;
    this.inThisTab.add(id);
    try {
      const stored: string[] = JSON.parse(localStorage.getItem(this.storageKey) ?? "[]");
      if (stored.includes(id)) return false;
      localStorage.setItem(this.storageKey, JSON.stringify([...stored, id].slice(-REMEMBERED)));
    } catch {
      // With storage forbidden or full, a standing notice shows again after a reload.
    }
    return true;
  }
}
