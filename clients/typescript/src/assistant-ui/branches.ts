// Versions, as assistant-ui's branches. Its picker counts a message's siblings, and a view holds only the version that
// shows. So each other version is an empty sibling, which is never drawn: picking it asks the backend for a switch.
import { ExportedMessageRepository, type ThreadMessage } from "@assistant-ui/react";
import type { VersionList } from "../schema.js";

type Item = ExportedMessageRepository["messages"][number];

const PREFIX = "foldgate:version:";

/** The message among the stand-ins for its other versions. */
export function withSiblings(item: Item, versions?: VersionList): Item[] {
  if (!versions) return [item];
  const { message: own, parentId } = item;
  const standIns = ExportedMessageRepository.fromArray(
    versions.ids.map((id) => ({ id: PREFIX + id, role: own.role, content: [] })),
  ).messages;
  const siblings = standIns.map(({ message }, index) => (index === versions.shown ? own : message));
  // assistant-ui orders siblings by when they joined their parent, and an edited prompt keeps its id as it changes
  // places. So each is first moved to another parent, and then joins again in its turn.
  return siblings.flatMap((message, index) => [
    ...(index ? [{ message, parentId: siblings[0]!.id }] : []),
    { message, parentId },
  ]);
}

/** The version that a branch stands for, if it ends with a stand-in. */
export function versionOf(branch: readonly ThreadMessage[]): string | undefined {
  const id = branch.at(-1)?.id;
  return id?.startsWith(PREFIX) ? id.slice(PREFIX.length) : undefined;
}
