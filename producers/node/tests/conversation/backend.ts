// A chat backend that keeps nothing between requests, and the shop that its tools work in.
import type { Agent, Producer } from "../../src/index.js";

export const SESSION = "s";

export interface Verdict {
  approved: boolean;
  reason?: string;
}

export interface Backend {
  /** Where its requests arrive at the mock providers. */
  path: string;
  /** The request for a prompt. `png` is an image in base64, which goes ahead of the text. */
  prompt: (id: string, text: string, png?: string) => object[];
  /** The request that answers the waiting approvals, in their order. */
  decide: (foldgate: Producer, verdicts: Verdict[]) => Promise<object[]>;
  agent: (foldgate: Producer) => Agent;
}

const PRICES: Record<string, number> = { lamp: 40, desk: 120, shelf: 55, rug: 70, vase: 15 };

export const SHOP = {
  price: ({ item = "" }: { item?: string }): string => `${PRICES[item]} € for the ${item}`,
  order: ({ item }: { item?: string }): string => `Ordered the ${item}`,
  /** It never ends, so that its worker can be killed with the call open. */
  count: (): Promise<string> => new Promise(() => {}),
};
export type ToolName = keyof typeof SHOP;
export const TOOL_NAMES = Object.keys(SHOP) as ToolName[];
export const SCHEMA = { type: "object", properties: { item: { type: "string" } } } as const;
export const needsApproval = (name: string): boolean => name === "order";
