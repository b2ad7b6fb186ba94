import { createClient } from "@foldgate/client";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { tokenForConnection } from "./access/sign-in.js";
import { Account } from "./access/token-form.js";
import { settingMs, usePlace } from "./address.js";
import { FrontPage } from "./front-page.js";
import { GATEWAY } from "./gateway.js";
import { SessionList } from "./list/index.js";
import { useListedTitle, useListing } from "./list/use-listing.js";
import { PanelButton, usePanel } from "./panel.js";
import { Icon } from "./parts/icon.js";
import { PlaceLink } from "./parts/link.js";
import { focusChat } from "./session/chat.js";
import { SessionPage } from "./session/page.js";
import { WireLog } from "./wire/log.js";
import { WirePanel } from "./wire/panel.js";

/** The widths from which each panel has room beside the chat. `layout.css` has the same. */
const SESSIONS_FIT = matchMedia("(min-width: 760px)");
const WIRE_FITS = matchMedia("(min-width: 1200px)");

export function App(): ReactNode {
  const [client] = useState(() =>
    createClient({
      gateway: GATEWAY,
      token: tokenForConnection,
      pingTimeoutMs: settingMs("pingTimeout"),
      // Over HTTP/1.1 a browser has six connections to a host, for all its tabs. They can't always
      // share one, as on a plain `http:` origin, so a tab that is out of sight also lets go.
      shareTabs: true,
      pauseWhenHidden: true,
    }),
  );
  const { sessionId } = usePlace();
  const listing = useListing(client);
  const listedTitle = useListedTitle(listing, sessionId);
  const wire = useMemo(() => (sessionId ? new WireLog() : undefined), [sessionId]);
  const sessionsPanel = usePanel(SESSIONS_FIT);
  const wirePanel = usePanel(WIRE_FITS);

  function onChoose(): void {
    sessionsPanel.uncover();
    wirePanel.uncover();
    // The chosen session's chat is drawn by the next frame.
    requestAnimationFrame(focusChat);
  }

  useEffect(() => {
    if (!sessionId) document.title = "Foldgate";
  }, [sessionId]);

  return (
    <div className={sessionId ? "app" : "app at-front"}>
      {sessionId && (
        <button className="skip" onClick={focusChat}>
          Skip to the conversation
        </button>
      )}
      <div className="panel sessions" id="sessions" data-open={!sessionId || sessionsPanel.open}>
        <PlaceLink className="brand" place={{}}>
          <Icon name="fold" />
          Foldgate
        </PlaceLink>
        <SessionList listing={listing} onChoose={onChoose} />
        <Account />
      </div>
      {sessionId && wire ? (
        <>
          <SessionPage
            key={sessionId}
            client={client}
            sessionId={sessionId}
            listedTitle={listedTitle}
            onFrame={wire.record}
            before={<PanelButton panel={sessionsPanel} controls="sessions" label="Sessions" icon="menu" />}
            after={<PanelButton panel={wirePanel} controls="wire" label="Frames" icon="pulse" />}
          />
          <aside className="panel wire" id="wire" aria-label="Frames" data-open={wirePanel.open}>
            {wirePanel.open && <WirePanel key={sessionId} wire={wire} />}
          </aside>
        </>
      ) : (
        <FrontPage listing={listing} />
      )}
    </div>
  );
}
