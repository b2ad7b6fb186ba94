// Laying out JSON text. It works on the text, since parsing would round long numbers and drop repeated names.
import { format, parseTree } from "jsonc-parser";

/** Laying out anything longer would hold up the page. */
const LONGEST = 1_000_000;
/** Deep nesting is nearly all indentation. */
const MOST_GROWTH = 20;

function isStructure(text: string): boolean {
  if (text.length > LONGEST || !/^\s*[[{]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Indents a JSON object or array. Any other text is given back as it is. */
export function indent(text: string): string {
  if (!isStructure(text)) return text;
  const edits = format(text, undefined, { insertSpaces: true, tabSize: 2, eol: "\n" });
  if (edits.reduce((sum, { content }) => sum + content.length, 0) > MOST_GROWTH * text.length) return text;
  // The library's `applyEdits` copies the whole text for each edit.
  let [indented, end] = ["", 0];
  for (const { offset, length, content } of edits) {
    indented += text.slice(end, offset) + content;
    end = offset + length;
  }
  return indented + text.slice(end);
}

export interface Member {
  name: string;
  /** A string without its quotes and escapes, so that code reads as code. Anything else as JSON. */
  text: string;
  isString: boolean;
}

/** The members of a JSON object. Any other text has none. */
export function membersOf(text: string): Member[] {
  const tree = isStructure(text) ? parseTree(text) : undefined;
  if (tree?.type !== "object") return [];
  return tree.children!.map(({ children }) => {
    const [name, value] = [children![0]!, children![1]!];
    const isString = value.type === "string" && value.value !== "";
    const source = text.slice(value.offset, value.offset + value.length);
    return { name: name.value as string, text: isString ? (value.value as string) : indent(source), isString };
  });
}
