import type { Client, ClientOptions } from "../api.js";
import type { Link } from "../connection.js";
import { linkAlone, sessionRoute } from "../single.js";
import { createView, type Query, type Watch } from "../view.js";
import { filtersOf } from "./filters.js";
import { createGroup, type Group, type Member } from "./group.js";
import { MOST_WATCHES, readMany } from "./request.js";
import { readThroughTabs } from "./tabs.js";
import { refreshInTurn } from "./token.js";

/** Makes sessions and lists that share one connection, or have a stream each where the gateway has no other way. */
export function createClient(options: ClientOptions = {}): Client {
  const groups: Group[] = [];
  /** The views that are on streams of their own. */
  const alone = new Set<Member>();
  let isOffered = true;

  function groupWithRoom(): Group {
    const found = groups.find(({ members }) => members.size < MOST_WATCHES);
    if (found) return found;
    const { token, read } = options.shareTabs
      ? refreshInTurn(options.token, readThroughTabs)
      : { token: options.token, read: readMany };
    const group = createGroup({ ...options, token }, read, () => (isOffered = false));
    groups.push(group);
    return group;
  }

  function linkShared(watch: Watch, subject: Query, single: Link): Link {
    const member: Member = {
      watch,
      subject,
      goAlone() {
        alone.add(member);
        single.open();
      },
    };
    const ownGroup = (): Group | undefined => groups.find(({ members }) => members.has(member));

    function leaveSingle(): void {
      single.close();
      // The refusal may have been of one token, or under a setting that has changed since.
      if (alone.delete(member) && !alone.size) isOffered = true;
    }

    return {
      open() {
        if (!isOffered && !ownGroup()) return member.goAlone();
        leaveSingle();
        (ownGroup() ?? groupWithRoom()).join(member);
      },
      close() {
        leaveSingle();
        ownGroup()?.leave(member);
      },
    };
  }

  return {
    session(wanted) {
      const { id, targets, cadence, hide } = wanted;
      return createView(wanted, { targets, cadence, hide }, (watch) =>
        linkShared(watch, { session: id }, linkAlone(options, sessionRoute(id), watch)),
      );
    },
    list(wanted = {}) {
      const { prefix = "" } = wanted;
      return createView(wanted, { prefix, ...filtersOf(wanted) }, (watch) =>
        linkShared(watch, { summaries: prefix, prefix: undefined }, linkAlone(options, "/v1/summaries/stream", watch)),
      );
    },
  };
}
