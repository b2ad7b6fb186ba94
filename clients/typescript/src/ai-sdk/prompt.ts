// What `sendMessage` takes, as the parts of a prompt.
import type { FileUIPart } from "ai";
import type { Part } from "./types.js";

/** A prompt, as for the SDK's `sendMessage`. */
export interface Prompt {
  text?: string;
  files?: FileList | FileUIPart[];
  /** In place of `text` and `files`. */
  parts?: Part[];
  /** The log keeps it. An edit that has none keeps that of the old prompt. */
  metadata?: object;
  /** The id for a new prompt. Default: a random one. */
  id?: string;
  /** The prompt that this one replaces, with all that follows it. */
  messageId?: string;
}

/** `crypto.randomUUID` is missing from React Native and from pages without TLS, and these ids are no secrets. */
export function randomId(): string {
  return Date.now().toString(36) + Math.random().toString(36).slice(2);
}

export function partsOf({ text, parts }: Prompt, files: FileUIPart[]): Part[] {
  const all = parts ?? [...files, ...(text ? [{ type: "text" as const, text }] : [])];
  if (!all.length) throw new Error("A prompt needs text or a file.");
  return all;
}

/** Whether a part of a prompt can be logged again with nothing lost. */
export function isWhole({ type }: Part): boolean {
  return type !== "data-foldgate-attachment";
}

export function readFiles(files: FileList): Promise<FileUIPart[]> {
  const read = (file: File): Promise<FileUIPart> =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () =>
        resolve({ type: "file", mediaType: file.type, filename: file.name, url: reader.result as string });
      reader.onerror = () => reject(new Error(`The file ${file.name} can't be read.`, { cause: reader.error }));
      reader.readAsDataURL(file);
    });
  return Promise.all(Array.from(files, read));
}
