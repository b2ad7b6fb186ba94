//! One request's hold on a session: the views, history or file that it takes of it, or its watch.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use foldgate_projection::{
    File, Fold, Frame, HistoryFormat, Selection, Viewer, Window,
    driver::{Draft, Ping},
};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    message::{Inbox, Message, News, Request, SessionJob},
    resources::{RENDERING_KIB, Resources},
    session::{Session, SessionShared},
    viewers::Member,
};
use crate::{
    budget::{Hold, Holder, Share, Turn},
    log,
    offload::offload_if,
    outlet::{Event, FrameSource, Outlet, ResponseBody},
    refusal::Refusal,
    session_id::SessionId,
    telemetry::METRICS,
    user::User,
};

/// How soon a history looks again whether a hole has closed. The wait doubles up to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// What a viewer asks to see.
#[derive(Clone)]
pub struct ViewQuery {
    pub selection: Selection,
    pub window: Window,
    pub cadence: Duration,
    pub cursor: Option<String>,
}

/// Keeps a session resident, and the replica from stopping.
pub struct SessionHandle {
    pub(super) shared: Arc<SessionShared>,
    resources: Arc<Resources>,
    _memory: Hold,
    registration: Registration,
}

/// Leaves when it is dropped, even if that is before the shard has answered.
pub(super) struct Registration {
    pub id: SessionId,
    pub user: User,
    pub shard: Inbox,
    pub _admission: TaskTrackerToken,
}

/// The right to render a view. For a small session it is free, and holds no turns.
struct Rendering(Option<Arc<[Turn; 2]>>);

/// A viewer's first frame, and the fold that it is from.
pub(super) struct Opened {
    pub viewer: Viewer,
    pub frame: Frame,
    pub generation: u64,
    pub unclaimed: Unclaimed,
}

/// The events of types that nothing knows.
pub struct Unclaimed {
    pub count: u64,
    /// The most frequent first.
    pub types: Vec<String>,
}

impl SessionHandle {
    pub(super) async fn begin(
        resources: Arc<Resources>,
        registration: Registration,
        cursor: Option<&str>,
        holder: Holder,
    ) -> Result<Self, Refusal> {
        let (reply, replied) = oneshot::channel();
        let request =
            Request { cursor: cursor.map(Into::into), span: tracing::Span::current(), reply };
        let _ = registration.shard.send(Message::Arrive(registration.id.clone(), holder, request));
        let (shared, _memory) = replied.await.map_err(|_| log::Error::Unreachable)??;
        Ok(Self { shared, resources, _memory, registration })
    }

    /// A snapshot as a body. `wrap` is given it, and what was unclaimed.
    pub async fn view(
        &self,
        query: &ViewQuery,
        wrap: impl FnOnce(&Frame, Unclaimed) -> Vec<u8> + Send + 'static,
    ) -> Result<ResponseBody, Refusal> {
        let (query, user) = (ViewQuery { cursor: None, ..query.clone() }, self.user());
        let encode = move |opened: Opened, resources: &Resources| {
            resources.responses.response(wrap(&opened.frame, opened.unclaimed), user)
        };
        self.open(&query, encode).await
    }

    /// One node as a line of JSON, if there is such a node.
    pub async fn node(
        &self,
        key: String,
        selection: Selection,
    ) -> Result<Option<ResponseBody>, Refusal> {
        let encode = |node| serde_json::to_vec(&node).map_err(|_| log::Error::Panicked.into());
        self.line(move |fold| fold.node(&key, selection), encode).await
    }

    /// The model's history as a line of JSON.
    ///
    /// A viewer gets the entries behind a hole in a later frame, but a model would answer without them.
    /// So this waits until no hole is open: each is filled, or is skipped and makes the history incomplete.
    pub async fn history(&self, format: HistoryFormat) -> Result<ResponseBody, Refusal> {
        let (begun, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let take =
                move |fold: &Fold| fold.waiting_since().is_none().then(|| fold.history(format));
            if let Some(body) = self.line(take, Ok).await? {
                return Ok(body);
            }
            if begun.elapsed() >= self.resources.loader.settings.request_timeout {
                return Err(Refusal::Hole);
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// What `answer` makes of an inline file, if a selected node shows it.
    pub async fn file<T: Send + 'static>(
        &self,
        hash: String,
        selection: Selection,
        answer: impl FnOnce(File, &Resources) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<Option<T>, Refusal> {
        self.extract(move |fold| fold.file(&hash, selection), answer).await
    }

    /// A body of one line, which `encode` makes of what is taken from the fold.
    async fn line<T: Send + 'static>(
        &self,
        take: impl FnOnce(&Fold) -> Option<T> + Send + 'static,
        encode: fn(T) -> Result<Vec<u8>, Refusal>,
    ) -> Result<Option<ResponseBody>, Refusal> {
        let user = self.user();
        let respond = move |taken: T, resources: &Resources| {
            let mut line = encode(taken)?;
            line.push(b'\n');
            resources.responses.response(line, user)
        };
        self.extract(take, respond).await
    }

    /// Takes something from the fold in one step, and lets the session go on while it is encoded.
    async fn extract<T: Send + 'static, U: Send + 'static>(
        &self,
        take: impl FnOnce(&Fold) -> Option<T> + Send + 'static,
        encode: impl FnOnce(T, &Resources) -> Result<U, Refusal> + Send + 'static,
    ) -> Result<Option<U>, Refusal> {
        let (turn, resources) = (self.turn().await?, self.resources.clone());
        // The turn goes with the work, which goes on even if the request is dropped.
        let (taken, turn) = self.render(move |fold, _| (take(fold), turn)).await?;
        let Some(taken) = taken else { return Ok(None) };
        turn.run(move || encode(taken, &resources)).await.map(Some)
    }

    /// Builds a first frame a step at a time, so that the session's tokens pass between the steps.
    pub(super) async fn open<T: Send + 'static>(
        &self,
        query: &ViewQuery,
        finish: impl FnOnce(Opened, &Resources) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (turn, resources) = (self.turn().await?, self.resources.clone());
        let mut begun: Option<(u64, Draft)> = None;
        loop {
            let query = query.clone();
            let advance = move |fold: &mut Fold, generation| {
                let mut draft = match begun {
                    Some((of, draft)) if of == generation => draft,
                    _ => Draft::new(query.selection, query.window, query.cursor.as_deref()),
                };
                let types = fold.unclaimed_types().into_iter().map(|(name, _)| name.into());
                let unclaimed = Unclaimed { count: fold.unclaimed(), types: types.collect() };
                (draft.advance(fold), draft, generation, unclaimed)
            };
            let (is_complete, mut draft, generation, unclaimed) = self.render(advance).await?;
            if is_complete {
                return turn
                    .run(move || {
                        let (viewer, frame) = draft.finish();
                        finish(Opened { viewer, frame, generation, unclaimed }, &resources)
                    })
                    .await;
            }
            let encode = move || {
                draft.encode();
                draft
            };
            begun = Some((generation, turn.run(encode).await));
        }
    }

    async fn turn(&self) -> Result<Rendering, Refusal> {
        let Some(bytes) = self.shared.status.lock().large_bytes else { return Ok(Rendering(None)) };
        let (user, kib) = (self.user(), (bytes >> 10).clamp(256, RENDERING_KIB));
        let turns = async {
            let in_session = self.shared.renderings.take(user, kib).await;
            [in_session, self.resources.renderings.take(user, kib).await]
        };
        // Boxed, or every view would carry the room for the wait.
        let turns = Box::pin(timeout(self.resources.loader.settings.request_timeout, turns)).await;
        Ok(Rendering(Some(Arc::new(turns.map_err(|_| Refusal::Renderings)?))))
    }

    fn user(&self) -> User {
        self.registration.user
    }

    /// `work` is given the fold and its generation.
    async fn render<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Fold, u64) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.ask(true, |session| Some(work(session.fold.as_mut()?, session.generation))).await
    }

    /// Has the shard do `work`, which gives `None` if the session has lost its fold.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        renders: bool,
        work: impl FnOnce(&mut Session) -> Option<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, replied) = oneshot::channel();
        let run = Box::new(|session: &mut Session| {
            if !reply.is_closed() {
                let _ = reply.send(work(session));
            }
        });
        self.tell(News::Job(SessionJob { run, renders }));
        Ok(replied.await.ok().flatten().ok_or(log::Error::Unreachable)?)
    }

    pub(super) fn tell(&self, news: News) {
        self.registration.tell(news);
    }
}

impl Rendering {
    /// The work keeps the turn, since it goes on even if the request is dropped.
    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let turns = self.0.clone();
        offload_if(turns.is_some(), move || {
            let _turns = turns;
            work()
        })
        .await
    }
}

impl Registration {
    fn tell(&self, news: News) {
        let _ = self.shard.send(Message::One(self.id.clone(), news));
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.tell(News::Leave);
    }
}

/// One of a replica's `max-viewers`.
pub struct ViewerPermit {
    _share: Share,
    is_used: bool,
}

impl ViewerPermit {
    pub(super) fn new(share: Share) -> Self {
        Self { _share: share, is_used: false }
    }

    /// Counts its holder as a viewer, which has had its first frame.
    pub fn used(mut self) -> Self {
        self.is_used = true;
        METRICS.viewers.increment(1);
        self
    }
}

impl Drop for ViewerPermit {
    fn drop(&mut self) {
        METRICS.viewers.decrement(u8::from(self.is_used));
    }
}

/// The session forgets it once it has been dropped and its outlet is closed.
pub struct SessionWatch {
    _permits: (ViewerPermit, Share),
    handle: SessionHandle,
}

impl SessionWatch {
    pub(super) async fn take(
        handle: SessionHandle,
        permit: ViewerPermit,
        query: ViewQuery,
        outlet: Outlet,
        holder: Holder,
    ) -> Result<Self, Refusal> {
        let (in_session, reserver) = (handle.shared.viewers.take(holder, 1)?, outlet.clone());
        let encode = move |opened: Opened, resources: &Resources| {
            let first = reserver.reserve(Event::frame(&opened.frame, &resources.responses))?;
            Ok((first, opened.viewer, opened.generation))
        };
        let (first, viewer, generation) = handle.open(&query, encode).await?;
        let watch = Self { _permits: (permit.used(), in_session), handle };
        let ping = watch.ping();
        [first, Event::ping(ping)].iter().for_each(|event| outlet.send(event, Instant::now()));

        let member = Member { viewer, generation, health: ping.log, outlet };
        watch
            .handle
            .ask(false, move |session| {
                let revision = session.fold.as_ref()?.revision();
                session.viewers.join(query.selection, query.cadence, revision, member);
                Some(())
            })
            .await?;
        Ok(watch)
    }
}

impl FrameSource for SessionWatch {
    fn ping(&self) -> Ping {
        self.handle.shared.ping()
    }

    fn wake(&self) {
        self.handle.tell(News::Room);
    }
}

impl Drop for SessionWatch {
    fn drop(&mut self) {
        self.handle.shared.gone.fetch_add(1, Relaxed);
    }
}
