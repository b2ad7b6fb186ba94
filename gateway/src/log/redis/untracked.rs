//! Finds the changes to every log of a server that signals none, with as few commands as it can.
//!
//! A scan finds the keys that have come or gone, and one command for each log gives its last entry.
//! Each of the two is repeated after a pause that doubles while it finds nothing new. Most logs have
//! long been silent, and for those one command asks of hundreds at once whether they have grown.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use async_stream::stream;
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use redis::{AsyncConnectionConfig, ConnectionInfo, RedisResult, Value, cluster_routing::Slot};
use tokio::time::{sleep, sleep_until};

use super::{
    commands::refusal_as_none,
    connections::{BULK_PATIENCE, Connection},
    dial::dial,
    link::Link,
    reply, scan,
};
use crate::{
    clock::unix_millis,
    log::{EntryId, RawEntry, Signal},
    session_id::SessionId,
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// A long scan is followed by a rest of at least this many times its own length.
const REST: u32 = 2;
const CHECKS_AT_ONCE: usize = 16;
/// So many are made in a row before a scan has its turn.
const CHECKS_IN_A_TURN: usize = 256;
/// A larger last entry is not fetched again and again. Only one after it is asked for.
const SMALL_ENTRY: usize = 4 << 10;
/// A log rests after this long. Redis would give any new entry a higher id, so growth is all to look for.
const LONG_SILENCE_MILLIS: u64 = 10 * 60 * 1000;
const RESTING_IN_A_COMMAND: usize = 500;

/// The first is a doubt, and so is the first after any failure.
pub(super) fn signals(link: Arc<Link>, server: ConnectionInfo) -> BoxStream<'static, Signal> {
    Box::pin(stream! {
        loop {
            if let Ok(mut poller) = Poller::start(link.clone(), server.clone()).await {
                yield Signal::Doubt;
                while let Ok(changed) = poller.next().await {
                    for session in changed {
                        yield Signal::Changed(session);
                    }
                }
            }
            sleep(SHORTEST_PAUSE).await;
        }
    })
}

struct Poller {
    link: Arc<Link>,
    connection: Connection,
    is_cluster: bool,
    longest_pause: Duration,
    logs: HashMap<SessionId, KnownLog>,
    due: BTreeSet<(Instant, SessionId)>,
    resting_due: Instant,
    scan: Scan,
}

struct KnownLog {
    end: Option<LogEnd>,
    /// In a cluster, one command can only have keys of one slot.
    slot: Option<Slot>,
    pause: Duration,
    /// `None` while it rests.
    due: Option<Instant>,
}

/// How a log ends.
#[derive(Clone, Copy, PartialEq)]
struct LogEnd {
    id: EntryId,
    hash: u64,
    is_small: bool,
}

/// The scan that is under way, or else the next.
struct Scan {
    begins: Instant,
    /// How long after the one before.
    pause: Duration,
    cursor: u64,
    found: HashSet<SessionId>,
    has_news: bool,
}

impl Scan {
    fn new(begins: Instant, pause: Duration) -> Self {
        Self { begins, pause, cursor: 0, found: HashSet::new(), has_news: false }
    }
}

impl Poller {
    /// Learns how every log ends, so that it notices any change from then on.
    async fn start(link: Arc<Link>, server: ConnectionInfo) -> RedisResult<Self> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(link.settings.redis_timeout))
            .set_response_timeout(Some(link.settings.redis_timeout * BULK_PATIENCE));
        let mut poller = Self {
            connection: Connection::Server(dial(server, config).await?),
            is_cluster: link.current().is_some_and(|connections| connections.is_cluster()),
            // The rest of that time is for the change to be folded, and to reach the lists.
            longest_pause: link.settings.slowest_sweep * 9 / 10,
            logs: HashMap::new(),
            due: BTreeSet::new(),
            resting_due: Instant::now(),
            scan: Scan::new(Instant::now(), Duration::ZERO),
            link,
        };
        loop {
            poller.scan_page().await?;
            if poller.scan.cursor == 0 {
                return Ok(poller);
            }
        }
    }

    /// Takes the next step that is due, and gives the sessions that it found changed.
    async fn next(&mut self) -> RedisResult<Vec<SessionId>> {
        let next_round = self.scan.begins.min(self.resting_due);
        sleep_until(self.due.first().map_or(next_round, |(at, _)| next_round.min(*at)).into())
            .await;
        if self.resting_due <= Instant::now() {
            self.wake_grown().await?;
        }
        let (now, mut due) = (Instant::now(), Vec::new());
        while due.len() < CHECKS_IN_A_TURN && self.due.first().is_some_and(|(at, _)| *at <= now) {
            due.extend(self.due.pop_first().map(|(_, session)| session));
        }
        let mut changed = self.check(due).await?;
        if self.scan.begins <= now {
            changed.extend(self.scan_page().await?);
        }
        Ok(changed)
    }

    /// Has those of the resting logs checked that may have grown.
    async fn wake_grown(&mut self) -> RedisResult<()> {
        let now = Instant::now();
        self.resting_due = now + self.longest_pause;
        let mut by_slot = HashMap::<_, Vec<_>>::new();
        for (session, known) in &self.logs {
            if let KnownLog { due: None, end: Some(end), slot, .. } = known {
                by_slot.entry(*slot).or_default().push((session.clone(), end.id));
            }
        }
        let groups = by_slot.values().flat_map(|logs| logs.chunks(RESTING_IN_A_COMMAND));
        let reads = groups.map(|logs| grown(self.connection.clone(), &self.link, logs));
        let reads = stream::iter(Vec::from_iter(reads)).buffer_unordered(CHECKS_AT_ONCE);
        for session in reads.try_concat().await? {
            if let Some(known) = self.logs.get_mut(&session) {
                known.due = Some(now);
                self.due.insert((now, session));
            }
        }
        Ok(())
    }

    /// Gives the sessions that have come, and after the last page those that have gone.
    async fn scan_page(&mut self) -> RedisResult<Vec<SessionId>> {
        let command = scan::command(&self.link, self.scan.cursor);
        // The keeper's own sweep says so, if scanning is refused.
        let reply = refusal_as_none(self.connection.clone().command(&command).await)?;
        let (cursor, keys): (u64, Vec<Vec<u8>>) =
            reply.map(redis::from_redis_value).transpose()?.unwrap_or_default();
        let mut changed: Vec<_> = keys.iter().filter_map(|key| self.link.session_of(key)).collect();
        changed.retain(|it| self.scan.found.insert(it.clone()) && !self.logs.contains_key(it));
        self.check(changed.clone()).await?;
        (self.scan.cursor, self.scan.has_news) =
            (cursor, self.scan.has_news || !changed.is_empty());
        if cursor == 0 {
            let Scan { begins, pause, ref found, has_news, .. } = self.scan;
            for (session, known) in self.logs.extract_if(|session, _| !found.contains(session)) {
                known.due.inspect(|due| _ = self.due.remove(&(*due, session.clone())));
                changed.push(session);
            }
            let pause = self.pause_after(if has_news { Duration::ZERO } else { pause });
            let rest = self.longest_pause.min(begins.elapsed() * REST);
            self.scan = Scan::new((begins + pause).max(Instant::now() + rest), pause);
        }
        Ok(changed)
    }

    /// Gives those whose ends have changed, and plans the next check of each.
    async fn check(&mut self, sessions: Vec<SessionId>) -> RedisResult<Vec<SessionId>> {
        let (began, now) = (Instant::now(), unix_millis());
        let reads = sessions.into_iter().map(|session| {
            let known = self.logs.get(&session).and_then(|known| known.end);
            let read = end_of(self.connection.clone(), self.link.key(&session), known);
            async move { read.await.map(|end| (session, end)) }
        });
        let reads = stream::iter(Vec::from_iter(reads)).buffer_unordered(CHECKS_AT_ONCE);
        let mut changed = Vec::new();
        for (session, end) in reads.try_collect::<Vec<_>>().await? {
            let silence = end.and_then(|end| end.id.time()).map(|time| now.saturating_sub(time));
            let pause = self.pause_after(match self.logs.get(&session) {
                Some(known) if known.end == end => known.pause,
                Some(_) => {
                    changed.push(session.clone());
                    Duration::ZERO
                }
                None => Duration::from_millis(silence.unwrap_or_default()),
            });
            let due = silence.is_none_or(|it| it < LONG_SILENCE_MILLIS).then(|| began + pause);
            let slot = self.is_cluster.then(|| Slot::for_key(self.link.key(&session)));
            self.due.extend(due.map(|due| (due, session.clone())));
            self.logs.insert(session, KnownLog { end, slot, pause, due });
        }
        Ok(changed)
    }

    fn pause_after(&self, pause: Duration) -> Duration {
        self.longest_pause.min(SHORTEST_PAUSE.max(2 * pause))
    }
}

/// Those of the logs that have an entry after these ids. If Redis will not say, any of them may.
async fn grown(
    connection: Connection,
    link: &Link,
    logs: &[(SessionId, EntryId)],
) -> RedisResult<Vec<SessionId>> {
    let mut read = redis::cmd("XREAD");
    read.arg("COUNT").arg(1).arg("STREAMS");
    logs.iter().for_each(|(session, _)| _ = read.arg(link.key(session)));
    logs.iter().for_each(|(_, id)| _ = read.arg(id.to_string()));
    let Some(reply) = refusal_as_none(connection.command(&read).await)? else {
        return Ok(logs.iter().map(|(session, _)| session.clone()).collect());
    };
    let keys = match reply {
        Value::Map(logs) => logs,
        Value::Array(logs) => Vec::from_iter(logs.into_iter().flat_map(redis::from_redis_value)),
        _ => Vec::new(),
    };
    let keys = keys.into_iter().flat_map(|(key, _)| redis::from_redis_value::<Vec<u8>>(key));
    Ok(keys.filter_map(|key| link.session_of(&key)).collect())
}

/// `None` if the log is empty, or cannot be read here.
async fn end_of(
    connection: Connection,
    key: String,
    known: Option<LogEnd>,
) -> RedisResult<Option<LogEnd>> {
    let large = known.filter(|end| !end.is_small && end.id != end.id.successor());
    let mut last = redis::cmd("XREVRANGE");
    last.arg(key).arg("+").arg(large.map_or(EntryId::START, |end| end.id.successor()).to_string());
    let Some(reply) = refusal_as_none(connection.command(last.arg("COUNT").arg(1)).await)? else {
        return Ok(None);
    };
    let end = |last: RawEntry| LogEnd {
        id: last.id,
        hash: last.hash(),
        is_small: last.bytes() <= SMALL_ENTRY,
    };
    Ok(reply::entries(reply, "")?.pop().map(end).or(large))
}
