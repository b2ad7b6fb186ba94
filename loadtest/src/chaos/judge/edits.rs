//! The editors' logs and their copies, as `GET /events` gives them.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use foldgate_projection::{Fold, Selection, event::RunState};
use futures_util::future::try_join_all;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::fresh::{Session, nodes_of, shown_text};
use crate::chaos::{
    archive::export,
    editor::{Chat, Copy, Editor},
    entry::{LogEntry, StreamId, fold_of},
    marks::{Mark, marks_in},
    sidebar::Tags,
    sightings::Sighting,
    world::World,
};

const PATIENCE: Duration = Duration::from_secs(20);
/// Most logs then take several pages.
const LINES_IN_A_PAGE: usize = 50;

pub async fn fold_all(world: &World<'_>) -> Result<Vec<Session>> {
    let fold = async |(editor, id): (&Editor, &String)| {
        let log = read_log(world, id).await?;
        let (fold, last_write) = (fold_of(id, &log), editor.last_write);
        Ok(Session { id: id.clone(), log, audit: Ok(None), is_script: false, fold, last_write })
    };
    let editors = world.editors.iter();
    try_join_all(editors.flat_map(|it| it.sessions().map(move |id| (it, id))).map(fold)).await
}

/// Asks each gateway in turn, since one may still be cut off, or finish a purge between two pages.
async fn read_log(world: &World<'_>, session: &str) -> Result<Vec<(StreamId, LogEntry)>> {
    let deadline = Instant::now() + PATIENCE;
    for gateway in world.fleet.urls().iter().cycle() {
        let url = format!("{gateway}/v1/sessions/{session}/events?limit={LINES_IN_A_PAGE}");
        match world.client.pages(&url).await {
            Ok(lines) => return lines.lines().map(export::parse).collect(),
            Err(error) if Instant::now() > deadline => return Err(error),
            Err(_) => sleep(Duration::from_millis(50)).await,
        }
    }
    bail!("no gateway is in service")
}

/// Describes each log that has lost something, and each copy that has what it must not.
pub fn wrong_logs(world: &World<'_>, sessions: &[Session]) -> Vec<String> {
    let mut wrong = Vec::new();
    for editor in &world.editors {
        let source = find(sessions, &editor.session);
        let mut note = |id, verdict: Result<()>| {
            wrong.extend(verdict.err().map(|cause| format!("The log of {id}: {cause:#}")));
        };
        note(&source.id, check_source(editor, source));
        for copy in &editor.copies {
            let has_announced = world.activity.has_announced(&copy.id);
            let is_of_script = is_of_script(copy, editor, source);
            note(&copy.id, check_copy(copy, find(sessions, &copy.id), is_of_script, has_announced));
        }
    }
    wrong
}

/// Call it once the views are at rest. Counts what was judged, and describes each view that had to
/// wait for that, and was wrong.
pub fn settle(world: &mut World<'_>, sessions: &[Session]) -> Vec<String> {
    let mut wrong = Vec::new();
    for editor in world.editors.iter_mut().filter(|editor| !editor.is_erased) {
        let source = find(sessions, &editor.session);
        editor.has_left_script = !is_script(editor, source);
        world.sightings.add(Sighting::EditedLogJudged, 1);
        world.sightings.add(Sighting::EditedLogIsTree, (!editor.has_left_script).into());
        for copy in editor.copies.iter().filter(|copy| !find(sessions, &copy.id).log.is_empty()) {
            world.sightings.add(Sighting::CopyJudged, 1);
            world.sightings.add(Sighting::CopyIsTree, is_of_script(copy, editor, source).into());
        }
        if let Some(cause) = editor.history.settle().filter(|_| !editor.has_left_script) {
            wrong.push(format!("A viewer of {}: in mid-stream, {cause}", editor.session));
        }
    }
    wrong
}

fn find<'a>(sessions: &'a [Session], id: &str) -> &'a Session {
    sessions.iter().find(|session| session.id == id).expect("each editor's sessions were folded")
}

fn marks_of(session: &Session) -> BTreeSet<Mark> {
    session.log.iter().flat_map(|(_, entry)| marks_in(&entry.event)).collect()
}

/// Whether no archive has kept what Redis lost.
fn is_script(editor: &Editor, source: &Session) -> bool {
    // An update that is over a limit has a notice too.
    let is_of_loss = |node: &Value| node["kind"] == "notice" && node["data"]["code"] != "bad-event";
    let has_notice = nodes_of(&source.fold, Selection::default()).iter().any(is_of_loss);
    !editor.has_doubts
        || (source.fold.position() == editor.script_length() as u64
            && !has_notice
            && marks_of(source).is_subset(&editor.written()))
}

fn is_of_script(copy: &Copy, editor: &Editor, source: &Session) -> bool {
    copy.is_of_script || (!editor.was_recreated && is_script(editor, source))
}

fn check_source(editor: &Editor, source: &Session) -> Result<()> {
    if editor.is_erased {
        ensure!(source.log.is_empty(), "it was erased, and has {} entries", source.log.len());
        return Ok(());
    }
    if let Some(mark) = editor.owed().difference(&marks_of(source)).next() {
        bail!("it has lost the message with {mark}");
    }
    if !is_script(editor, source) {
        return Ok(());
    }
    editor.tags().check(&source.fold)?;
    check_chat(&editor.chat, &source.fold)
}

/// The fold must show the tree's text, and each prompt its number of answers and the one that shows.
pub fn check_chat(chat: &Chat, fold: &Fold) -> Result<()> {
    let (shown, owed) = (shown_text(fold), chat.text());
    ensure!(shown == owed, "it differs from its tree.\n  holds {shown:?}\n  owed  {owed:?}");
    let versions = |node: &Value| {
        let answers = &node["data"]["versions"]["answer"];
        let count = answers["ids"].as_array().map_or(1, Vec::len);
        (count, answers["shown"].as_u64().unwrap_or_default() as usize)
    };
    let nodes = nodes_of(fold, Selection::default());
    let listed = Vec::from_iter(nodes.iter().filter(|node| node["kind"] == "user").map(versions));
    let owed = Vec::from_iter(chat.turns().map(|turn| turn.versions()));
    ensure!(listed == owed, "it has the versions {listed:?} for {owed:?}");
    Ok(())
}

fn check_copy(copy: &Copy, made: &Session, is_of_script: bool, has_announced: bool) -> Result<()> {
    let exists = !made.log.is_empty();
    ensure!(copy.exists != Some(!exists), "it has {} entries, against its answer", made.log.len());
    ensure!(!has_announced, "it was announced");
    if !exists {
        return Ok(());
    }
    let (text, held) = (shown_text(&made.fold), marks_of(made));
    if let Some(mark) = held.intersection(&copy.removed).next() {
        bail!("it has {mark}, which was deleted before it was asked for");
    } else if let Some(mark) = held.difference(&marks_in(&text)).next() {
        bail!("it has {mark}, which it does not show");
    }
    Tags::default().check(&made.fold)?;
    ensure!(made.fold.outline().state != RunState::Running, "it has a run that is open");
    if let Some(through) = &copy.through {
        let nodes = nodes_of(&made.fold, Selection::default());
        let last = nodes.iter().rfind(|it| it["kind"] == "user" || it["kind"] == "assistant");
        let last = last.context("it has no message")?;
        ensure!(last["messageId"] == **through, "it ends with {last}, and not with {through}");
    }
    let is_known = copy.texts.contains(&Some(text.clone()).filter(|text| !text.is_empty()));
    ensure!(is_known || !is_of_script, "its source never showed this meanwhile: {text:?}");
    Ok(())
}
