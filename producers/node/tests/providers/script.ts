// What the mock model says, through whichever API it is asked.
import type { Json } from "./json.js";

export interface Reply {
  thought: string;
  text?: string;
  calls?: { name: string; input: Json }[];
  /** The response goes silent halfway through this part, until its client hangs up. */
  stallsIn?: "thought" | "text" | "call";
}

const price = (item: string) => ({ name: "price", input: { item } });
const order = (item: string) => ({ name: "order", input: { item } });

/** For each prompt, the reply to it, and then the reply to the results of that one's calls. */
const SCRIPT: Record<string, Reply[]> = {
  "What do these cost?": [
    { thought: "I see a lamp and a desk.", text: "Let me look.", calls: [price("lamp"), price("desk")] },
    { thought: "Add them up.", text: "160 € together." },
  ],
  "Order both.": [
    { thought: "One order for each.", calls: [order("lamp"), order("desk")] },
    { thought: "Only one went through.", text: "The lamp is on its way." },
  ],
  "And a seat?": [
    { thought: "Another price.", calls: [price("armchair with a matching footstool")], stallsIn: "call" },
  ],
  "Think it over.": [{ thought: "On the one hand, but on the other", stallsIn: "thought" }],
  "Tell me a story.": [{ thought: "Keep it short.", text: "Once there was a lamp that flew.", stallsIn: "text" }],
  "Count the stock.": [
    { thought: "This may take long.", text: "Counting.", calls: [price("shelf"), { name: "count", input: {} }] },
  ],
  "Are you there?": [{ thought: "The count was lost.", text: "I am." }],
  "Paint it red.": [{ thought: "Red, then.", text: "It is red." }],
  "Paint it blue.": [{ thought: "Blue, then.", text: "It is blue." }],
  "What about a rug?": [
    { thought: "Look up the rug.", calls: [price("rug")] },
    { thought: "That is the rug.", text: "The rug is 70 €." },
  ],
  "What about a vase?": [
    { thought: "Look up the vase.", calls: [price("vase")] },
    { thought: "That is the vase.", text: "The vase is 15 €." },
  ],
  "Fetch the clerk.": [
    { thought: "Hand it over.", calls: [{ name: "transfer_to_clerk", input: {} }] },
    { thought: "It is my turn.", text: "The clerk is here." },
  ],
  "Sum up.": [{ thought: "Little was bought.", text: "One blue lamp." }],
  "Thanks.": [{ thought: "We are done.", text: "Any time." }],
};

export function replyTo(transcript: string[]): Reply | undefined {
  const at = transcript.findLastIndex((line) => line.startsWith("user: "));
  const hasResults = transcript.slice(at).some((line) => line.startsWith("result: "));
  return SCRIPT[transcript[at]?.slice("user: ".length) ?? ""]?.[Number(hasResults)];
}

/** Thrown where a response goes silent. */
export class Stall extends Error {}

/** A text as it streams, a word at a time. */
export function* deltas(text: string, stalls: boolean): Generator<string> {
  const half = Math.ceil(text.length / 2);
  yield* wordsOf(text.slice(0, half));
  if (stalls) throw new Stall();
  yield* wordsOf(text.slice(half));
}

const wordsOf = (text: string): string[] => text.split(/(?= )/);
