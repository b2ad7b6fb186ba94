//! What may happen between two steps of a purge, with an archive, with Redis alone, and in memory.

use std::{pin::pin, sync::Arc};

use foldgate_projection::{Fold, Registry};
use futures_util::TryStreamExt;
use object_store::ObjectStoreExt;
use serde_json::{Value, json};

use super::{
    rig::{Rig, replica, run_for},
    support::{PATIENCE, Redis},
};
use crate::{
    archive::{Extent, store::names},
    folding::{FoldLoader, LogReader, PurgeError, Purpose, Read, checkpoints, purge},
    log::{Entry, EntryId, Error, Log, MemoryLog, NewEvent},
    session_id::SessionId,
    settings::Settings,
    user::User,
};

const SECRET: &str = "zanzibar";

/// Where the log is when the purge begins.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Memory,
    RedisAlone,
    NotYetArchived,
    /// Its producer chooses the ids.
    PartlyArchived,
    ArchivedAndExpired,
    ExpiredWithOwnIds,
}

const WITH_ARCHIVE: [Place; 3] =
    [Place::NotYetArchived, Place::PartlyArchived, Place::ArchivedAndExpired];
const ON_REDIS: [Place; 4] =
    [Place::RedisAlone, Place::NotYetArchived, Place::PartlyArchived, Place::ArchivedAndExpired];

fn everywhere() -> impl Iterator<Item = Place> {
    [Place::Memory].into_iter().chain(ON_REDIS)
}

/// Two replicas, so that the one which is stopped holds nothing that the other needs.
struct Replicas<'a> {
    rig: &'a Rig,
    place: Place,
    stopped: FoldLoader,
    other: FoldLoader,
}

/// A chat with a deleted prompt.
struct Chat<'a> {
    on: &'a Replicas<'a>,
    session: SessionId,
    /// The id and event of every entry that was written.
    written: Vec<(EntryId, String)>,
    prompts: Vec<String>,
}

/// The keys of one session, as they were.
struct Backup(Vec<(String, Vec<u8>)>);

impl<'a> Replicas<'a> {
    async fn new(rig: &'a Rig, place: Place) -> Self {
        let memory = Arc::new(MemoryLog::new(usize::MAX / 2));
        let loader = async || {
            let archive = replica(&rig.redis, rig.store.clone(), PATIENCE).await;
            archive.bucket.prepare().await.unwrap();
            let log: Arc<dyn Log> = match place {
                Place::Memory => memory.clone(),
                Place::RedisAlone => archive.redis,
                _ => Arc::new(archive),
            };
            let settings = Arc::new(Settings::default());
            FoldLoader::new(log, settings, Registry::built_in(), Purpose::Viewers)
        };
        Self { rig, place, stopped: loader().await, other: loader().await }
    }

    async fn chat(&self, name: &str, steps: usize) -> Chat<'_> {
        let session = format!("{name}:{:?}:{steps}.", self.place).parse().unwrap();
        let mut chat = Chat { on: self, session, written: Vec::new(), prompts: Vec::new() };
        chat.say(SECRET).await;
        chat.prompts.clear();
        chat.say("kept").await;
        if self.place == Place::PartlyArchived {
            chat.archive().await;
        }
        chat.write(&[json!({ "type": "chat/delete", "data": { "id": "m0" } })]).await;
        if matches!(self.place, Place::ArchivedAndExpired | Place::ExpiredWithOwnIds) {
            chat.archive().await;
            self.rig.redis.run::<()>(&["DEL", &Redis::key(chat.session.as_str())]);
        }
        chat
    }
}

impl Chat<'_> {
    async fn say(&mut self, text: &str) {
        let id = format!("m{}", self.written.len());
        let prompt = json!({ "type": "user/message", "data": { "id": id, "content": text } });
        let [start, end] = ["turn/start", "turn/end"].map(|it| json!({ "type": it, "data": {} }));
        self.write(&[start, prompt, end]).await;
        self.prompts.push(text.into());
    }

    async fn write(&mut self, events: &[Value]) {
        for event in events {
            let id = if matches!(self.on.place, Place::PartlyArchived | Place::ExpiredWithOwnIds) {
                let id = EntryId::new(self.written.len() as u64 + 1, 0);
                let add = Redis::xadd(self.session.as_str(), &id.to_string(), None, event);
                self.on.rig.redis.atomically([add]);
                id
            } else {
                let new = NewEvent { event: event.to_string().into(), ..NewEvent::default() };
                self.on.other.log.streams().append(&self.session, &[new]).await.unwrap()
            };
            self.written.push((id, event.to_string()));
        }
    }

    /// A request of the stopped replica may still be on its way, and come between.
    async fn archive(&self) {
        while !matches!(self.on.place, Place::Memory | Place::RedisAlone)
            && let Err(error) = self.on.rig.archive.move_log(&self.session, Extent::Expiring).await
        {
            assert!(matches!(error, Error::Changing), "{}: {error}", self.session);
        }
    }

    async fn purge(&self) {
        purge(&self.on.other, &self.session, User::NOBODY).await.unwrap();
    }

    /// The whole log, and a reader at its end.
    async fn read(&self) -> (Vec<Entry>, LogReader) {
        read(&*self.on.other.log, &self.session).await
    }

    /// Checks that the log is the old one or the new one, with every later entry. Says whether it is the new.
    async fn is_purged(&self) -> bool {
        self.check(&self.read().await.0)
    }

    fn check(&self, log: &[Entry]) -> bool {
        let session = &self.session;
        let text =
            |entry: &Entry| String::from_utf8_lossy(entry.event.as_ref().unwrap()).into_owned();
        let settled =
            log.iter().position(|it| text(it).contains("settled/end")).map_or(0, |at| at + 1);
        let (settled, later) = log.split_at(settled);
        let through = settled.last().map(|end| end.id);
        let expected = self.written.iter().filter(|(id, _)| Some(*id) > through).cloned();
        let later = later.iter().map(|entry| (entry.id.without_era(), text(entry)));
        assert_eq!(Vec::from_iter(later), Vec::from_iter(expected), "{session}");
        assert!(settled.iter().all(|entry| !text(entry).contains(SECRET)), "{session}");

        self.check_prompts(log);
        through.is_some()
    }

    fn check_prompts(&self, log: &[Entry]) {
        let session = &self.session;
        let view = json!(fold(session, log).nodes(Default::default()));
        let nodes = view.as_array().unwrap();
        assert!(nodes.iter().all(|node| node["kind"] != "notice"), "{session}: {view}");
        let prompts = nodes.iter().filter(|node| node["kind"] == "user");
        let prompts = Vec::from_iter(prompts.map(|node| node["data"]["text"].as_str().unwrap()));
        assert_eq!(prompts, self.prompts, "{session}");
    }

    /// The log is the new one, nothing has the deleted prompt, and the chat goes on.
    async fn check_clean(&mut self) {
        assert!(self.is_purged().await, "{}", self.session);
        self.check_no_trace().await;
        self.say("last").await;
        self.archive().await;
        assert!(self.is_purged().await, "{}", self.session);
    }

    async fn check_no_trace(&self) {
        let Rig { redis, store, .. } = self.on.rig;
        assert!(!redis.holds_in(&format!("*{}*", self.session), SECRET), "{}", self.session);
        let folder = format!("{}/{}", redis.port, names::folder(&self.session));
        for object in store.list(Some(&folder.into())).try_collect::<Vec<_>>().await.unwrap() {
            let bytes = store.get(&object.location).await.unwrap().bytes().await.unwrap();
            let text = zstd::decode_all(&*bytes).unwrap_or(bytes.into());
            assert!(!String::from_utf8_lossy(&text).contains(SECRET), "{}", object.location);
        }
    }

    fn keys(&self) -> Vec<String> {
        self.on.rig.redis.run(&["KEYS", &format!("*{}*", self.session)])
    }

    fn back_up(&self) -> Backup {
        let dump = |key: String| (key.clone(), self.on.rig.redis.run(&["DUMP", &key]));
        Backup(self.keys().into_iter().map(dump).collect())
    }

    /// Makes them all go back at one moment, as a failover does.
    async fn go_back(&self, Backup(dumps): &Backup) {
        const RESTORE: &str = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end \
                               for at = 2, #ARGV, 2 do redis.call('RESTORE', ARGV[at], 0, ARGV[at + 1]) end";
        let mut script = redis::cmd("EVAL");
        script.arg(RESTORE).arg(0).arg(format!("*{}*", self.session)).arg(dumps);
        self.on.rig.archive.redis.run::<()>(&script).await.unwrap();
    }
}

async fn read(log: &dyn Log, session: &SessionId) -> (Vec<Entry>, LogReader) {
    'afresh: loop {
        let (mut entries, mut reader) = (Vec::new(), LogReader::default());
        loop {
            match reader.next(log, session, Read::ONWARD).await {
                Ok(Some(batch)) => {
                    entries.extend_from_slice(batch.unfolded());
                    if !batch.more {
                        return (entries, reader);
                    }
                }
                Ok(None) | Err(Error::Changing) => continue 'afresh,
                Err(error) => panic!("{session}: {error}"),
            }
        }
    }
}

fn fold(session: &SessionId, log: &[Entry]) -> Fold {
    let mut fold = Fold::new(session.as_str(), Registry::built_in(), Default::default());
    log.iter().for_each(|entry| assert_eq!(fold.push(entry.for_fold()), None, "{session}"));
    fold
}

/// Has `meanwhile` happen after each number of a purge's steps in turn. The purge then goes on, and must succeed.
async fn at_every_step(
    rig: &Rig,
    name: &str,
    places: impl IntoIterator<Item = Place>,
    meanwhile: impl AsyncFn(&mut Chat, &Backup),
    check: impl AsyncFn(&mut Chat, &Backup),
) {
    for place in places {
        let replicas = Replicas::new(rig, place).await;
        for steps in 0.. {
            let mut chat = replicas.chat(name, steps).await;
            let (session, backup) = (chat.session.clone(), chat.back_up());
            let mut purger = pin!(purge(&replicas.stopped, &session, User::NOBODY));
            let ended = run_for(steps, purger.as_mut()).await;
            meanwhile(&mut chat, &backup).await;
            let has_ended = ended.is_some();
            let outcome = if let Some(outcome) = ended { outcome } else { purger.await };
            assert_eq!(outcome.err().map(|error| error.to_string()), None, "{session}");
            check(&mut chat, &backup).await;
            if has_ended {
                assert!(steps > 8 || place == Place::Memory, "it has more steps than {steps}");
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_purge_that_dies_leaves_the_old_log_or_the_new_one() {
    let rig = &Rig::on_a_directory().await;
    for place in everywhere() {
        let (replicas, mut outcomes) = (Replicas::new(rig, place).await, Vec::new());
        for steps in 0.. {
            let mut chat = replicas.chat("dies", steps).await;
            let purger = purge(&replicas.stopped, &chat.session, User::NOBODY);
            let ended = run_for(steps, pin!(purger)).await;
            chat.say("later").await;
            outcomes.push(chat.is_purged().await);
            chat.purge().await;
            chat.check_clean().await;
            if ended.is_some() {
                assert_eq!((outcomes[0], outcomes[steps]), (false, true));
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_purge_keeps_what_is_written_meanwhile_and_every_reader_notices_it() {
    let rig = &Rig::on_a_directory().await;
    let reader = std::cell::RefCell::new(None);
    let write = async |chat: &mut Chat, _: &Backup| {
        chat.say("later").await;
        let (log, read) = chat.read().await;
        reader.replace((!chat.check(&log)).then_some(read));
    };
    let check = async |chat: &mut Chat, _: &Backup| {
        if let Some(mut reader) = reader.take() {
            let next = reader.next(&*chat.on.other.log, &chat.session, Read::ONWARD).await;
            assert!(next.unwrap().is_none(), "{}", chat.session);
        }
        chat.check_clean().await;
    };
    at_every_step(rig, "written", everywhere(), write, check).await;
}

#[tokio::test]
async fn a_purge_keeps_what_is_archived_meanwhile() {
    let rig = &Rig::on_a_directory().await;
    let archive = async |chat: &mut Chat, _: &Backup| {
        chat.say("later").await;
        chat.archive().await;
        chat.is_purged().await;
    };
    at_every_step(rig, "moved", WITH_ARCHIVE, archive, async |chat, _| chat.check_clean().await)
        .await;
}

#[tokio::test]
async fn a_redis_that_goes_back_undoes_no_purge_and_loses_no_conversation() {
    let rig = &Rig::on_a_directory().await;
    let fail_over = async |chat: &mut Chat, backup: &Backup| {
        chat.go_back(backup).await;
        chat.say("later").await;
    };
    let check = async |chat: &mut Chat, _: &Backup| {
        if !chat.is_purged().await {
            assert_eq!(chat.on.place, Place::RedisAlone, "only an archive outlasts Redis");
            chat.purge().await;
        }
        chat.check_clean().await;
    };
    at_every_step(rig, "back", ON_REDIS, fail_over, check).await;
}

#[tokio::test]
async fn a_new_stream_that_begins_as_the_old_one_did_is_not_purged_for_its_sake() {
    let rig = &Rig::on_a_directory().await;
    let begin_again = async |chat: &mut Chat, _: &Backup| {
        let events = [
            json!({ "type": "turn/start", "data": {} }),
            json!({ "type": "user/message", "data": { "content": "anew" } }),
            json!({ "type": "turn/end", "data": {} }),
        ];
        let add = |(event, id)| Redis::xadd(chat.session.as_str(), &format!("{id}-0"), None, event);
        rig.redis.atomically(events.iter().zip(1..).map(add));
        chat.prompts.push("anew".into());
    };
    let check = async |chat: &mut Chat, _: &Backup| {
        chat.check_prompts(&chat.read().await.0);
        chat.check_no_trace().await;
    };
    at_every_step(rig, "anew", [Place::ExpiredWithOwnIds], begin_again, check).await;
}

#[tokio::test]
async fn a_consumer_group_gets_each_entry_that_is_written_during_a_purge_once() {
    let rig = &Rig::on_a_directory().await;
    let read = |chat: &Chat, count: &str, from: &str| {
        type Read = Vec<(String, Vec<(String, Vec<String>)>)>;
        let key = Redis::key(chat.session.as_str());
        let read: Read = rig.redis.run(&[
            "XREADGROUP",
            "GROUP",
            "g",
            "me",
            "COUNT",
            count,
            "STREAMS",
            &key,
            from,
        ]);
        Vec::from_iter(read.into_iter().flat_map(|it| it.1).map(|(_, fields)| fields[1].clone()))
    };
    for place in [Place::RedisAlone, Place::NotYetArchived] {
        let replicas = Replicas::new(rig, place).await;
        for steps in 0.. {
            let mut chat = replicas.chat("group", steps).await;
            let (session, old) = (chat.session.clone(), chat.written.len());
            rig.redis.run::<()>(&["XGROUP", "CREATE", &Redis::key(session.as_str()), "g", "$"]);
            let mut purger = pin!(purge(&replicas.stopped, &session, User::NOBODY));
            let ended = run_for(steps, purger.as_mut()).await.map(|it| it.map(drop));
            chat.say("later").await;
            let taken = read(&chat, "1", ">");
            let has_ended = ended.is_some();
            match if let Some(outcome) = ended { outcome } else { purger.await.map(drop) } {
                Err(PurgeError::Log(Error::GroupBehind)) => assert!(!chat.is_purged().await),
                outcome => assert!(outcome.is_ok() && chat.is_purged().await, "{session}"),
            }
            assert_eq!(read(&chat, "9", "0"), taken, "it has yet to be acknowledged");
            let later = Vec::from_iter(chat.written[old..].iter().map(|it| it.1.clone()));
            assert_eq!([taken, read(&chat, "9", ">")].concat(), later, "{session}");
            if has_ended {
                break;
            }
        }
    }
}

#[tokio::test]
async fn two_purges_at_once_are_as_good_as_one() {
    let rig = &Rig::on_a_directory().await;
    let rival = async |chat: &mut Chat, _: &Backup| {
        chat.say("later").await;
        chat.purge().await;
        assert!(chat.is_purged().await);
    };
    at_every_step(rig, "twice", everywhere(), rival, async |chat, _| chat.check_clean().await)
        .await;
}

#[tokio::test]
async fn what_is_erased_during_a_purge_stays_erased() {
    let rig = &Rig::on_a_directory().await;
    let erase =
        async |chat: &mut Chat, _: &Backup| chat.on.other.log.erase(&chat.session).await.unwrap();
    let check = async |chat: &mut Chat, backup: &Backup| {
        assert_eq!(chat.read().await.0, [], "{}", chat.session);
        if WITH_ARCHIVE.contains(&chat.on.place) {
            let objects = rig.archive.folder(&chat.session).objects().await.unwrap();
            assert_eq!(objects.len(), 1, "only a tombstone is left of {}", chat.session);
            chat.go_back(backup).await;
            assert_eq!(chat.read().await.0, [], "{}", chat.session);
        }
        chat.check_no_trace().await;
    };
    at_every_step(rig, "erased", everywhere(), erase, check).await;
}

/// Stops somebody else's `work` after each number of its steps in turn, for a whole purge.
async fn during_every_step<T>(
    rig: &Rig,
    name: &str,
    places: impl IntoIterator<Item = Place>,
    work: impl AsyncFn(&Chat) -> T,
    check: impl AsyncFn(&mut Chat, T),
) {
    for place in places {
        let replicas = Replicas::new(rig, place).await;
        for steps in 0.. {
            let mut chat = replicas.chat(name, steps).await;
            let mut work = Box::pin(work(&chat));
            let ended = run_for(steps, work.as_mut()).await;
            chat.purge().await;
            let has_ended = ended.is_some();
            let outcome = if let Some(outcome) = ended { outcome } else { work.as_mut().await };
            drop(work);
            check(&mut chat, outcome).await;
            if has_ended {
                break;
            }
        }
    }
}

#[tokio::test]
async fn an_archiver_that_wakes_after_a_purge_leaves_nothing() {
    let rig = &Rig::on_a_directory().await;
    let archive =
        async |chat: &Chat| _ = rig.archive.move_log(&chat.session, Extent::Expiring).await;
    during_every_step(rig, "woken", WITH_ARCHIVE, archive, async |chat, ()| {
        chat.check_clean().await
    })
    .await;
}

#[tokio::test]
async fn a_checkpoint_that_reaches_the_store_after_a_purge_does_not_stay() {
    let rig = &Rig::on_a_directory().await;
    let save = async |chat: &Chat| {
        _ = rig.archive.save_checkpoint(&chat.session, Default::default(), SECRET.into()).await
    };
    let check = async |chat: &mut Chat, ()| chat.check_no_trace().await;
    during_every_step(rig, "saver", [Place::ArchivedAndExpired], save, check).await;
}

#[tokio::test]
async fn an_erasure_that_wakes_after_a_purge_is_still_whole() {
    let rig = &Rig::on_a_directory().await;
    let erase = async |chat: &Chat| chat.on.stopped.log.erase(&chat.session).await.unwrap();
    let check = async |chat: &mut Chat, ()| {
        assert_eq!(chat.read().await.0, [], "{}", chat.session);
        chat.check_no_trace().await;
    };
    during_every_step(rig, "eraser", everywhere(), erase, check).await;
}

#[tokio::test]
async fn a_reader_that_a_purge_overtakes_gets_one_log_and_keeps_no_checkpoint_of_the_old() {
    let rig = &Rig::on_a_directory().await;
    let load = async |chat: &Chat| read(&*chat.on.stopped.log, &chat.session).await;
    let check = async |chat: &mut Chat, (log, reader): (Vec<Entry>, LogReader)| {
        if !chat.check(&log) {
            let (replica, fold) = (&chat.on.stopped.log, fold(&chat.session, &log));
            checkpoints::send(replica.streams(), &chat.session, fold.checkpoint().unwrap(), reader)
                .await;
            assert_eq!(replica.streams().load_checkpoint(&chat.session).await.unwrap(), None);
        }
    };
    during_every_step(rig, "reader", everywhere(), load, check).await;
}
