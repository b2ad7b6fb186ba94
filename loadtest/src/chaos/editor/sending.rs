//! An editor's purges and copies. It writes on while they are under way, and any fault may meet them.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Editor,
    request::{COPY, Copy, Request},
};
use crate::chaos::{marks::Mark, sightings::Sighting};

/// The odds at each tick.
const PURGE_ONE_IN: u8 = 15;
const COPY_ONE_IN: u8 = 45;
const MOST_AT_ONCE: usize = 3;

impl Editor {
    pub(super) fn send_requests(&mut self) {
        // Which are still under way depends on timing, and so must not decide how many numbers are drawn.
        let mut rng = self.rng.fork();
        if self.requests.len() == MOST_AT_ONCE {
            return;
        }
        let gateway = self.balancer.pick(&mut rng).unwrap_or_default();
        let url = |route| format!("{gateway}/v1/sessions/{}/{route}", self.session);
        if rng.u8(..PURGE_ONE_IN) == 0 {
            self.send(url("purge"), None, None);
        } else if rng.u8(..COPY_ONE_IN) == 0 {
            let ids = Vec::from_iter(self.chat.rows().filter_map(|(_, row)| row.id.clone()));
            let through = rng.choice(ids).filter(|_| rng.bool());
            let id = format!("{}{COPY}{:x}", self.session, rng.u32(..));
            let body = json!({ "to": id, "through": through });
            let texts = [self.chat.text_through(through.as_deref())].into();
            let (is_of_script, removed, exists) = Default::default();
            let copy = Copy { id, through, texts, is_of_script, removed, exists };
            self.send(url("copy"), Some(body), Some(copy));
        }
    }

    fn send(&mut self, url: String, body: Option<Value>, copy: Option<Copy>) {
        let client = self.client.clone();
        self.requests.push(Request {
            answer: tokio::spawn(async move { client.post(&url, body).await }),
            removed: self.sure_steps().flat_map(|step| step.removes.clone()).collect(),
            length: Some(self.script.len()),
            copy,
        });
    }

    /// Call it whenever the chat has changed.
    pub(super) fn show_to_copies(&mut self) {
        for copy in self.requests.iter_mut().filter_map(|request| request.copy.as_mut()) {
            copy.texts.insert(self.chat.text_through(copy.through.as_deref()));
        }
    }

    /// Takes the answers that have come, or with `waits`, all of them.
    pub async fn take_answers(&mut self, waits: bool) -> Result<()> {
        let done = self.requests.extract_if(.., |request| waits || request.answer.is_finished());
        for Request { answer, removed, length, copy } in Vec::from_iter(done) {
            // Only a fault may keep a request from its end, and then it may have been done or not.
            // nginx gives a 502 for a gateway that dies.
            let answer = answer.await?.filter(|(status, _)| !matches!(status, 502 | 503));
            let status = answer.as_ref().map(|(status, _)| *status);
            let is_right = match copy {
                Some(copy) => self.note_copy(Copy { removed, ..copy }, status, length.is_some()),
                None => self.note_purge(status, &removed, length),
            };
            if let Some((status, body)) = answer.filter(|_| !is_right) {
                self.wrong.push(format!("A request for {} got {status}: {body}", self.session));
            }
        }
        Ok(())
    }

    fn note_purge(
        &mut self,
        status: Option<u16>,
        removed: &BTreeSet<Mark>,
        length: Option<usize>,
    ) -> bool {
        match status {
            Some(204) => {
                self.purges += 1;
                let has_grown = length.is_some_and(|length| length < self.script.len());
                self.sightings.add(Sighting::Purge, 1);
                self.sightings.add(Sighting::PurgeAmongWrites, has_grown.into());
                self.sightings.add(Sighting::MessagePurged, self.marks.purge(removed));
            }
            Some(409) => self.sightings.add(Sighting::PurgeRefused, 1),
            None => self.sightings.add(Sighting::RequestCutShort, 1),
            Some(_) => return false,
        }
        true
    }

    fn note_copy(&mut self, mut copy: Copy, status: Option<u16>, has_met_no_loss: bool) -> bool {
        copy.is_of_script = !self.has_doubts;
        let may_be_refused = copy.texts.contains(&None) || self.has_doubts || self.is_erased;
        copy.exists = match status {
            Some(201) => {
                self.sightings.add(Sighting::Copy, 1);
                self.sightings.add(Sighting::CopyThrough, copy.through.is_some().into());
                has_met_no_loss.then_some(true)
            }
            Some(_) => Some(false),
            None => {
                self.sightings.add(Sighting::RequestCutShort, 1);
                None
            }
        };
        self.copies.push(copy);
        matches!(status, None | Some(201)) || (status == Some(404) && may_be_refused)
    }
}
