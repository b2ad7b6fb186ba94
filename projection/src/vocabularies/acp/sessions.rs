//! A connection may carry several sessions. One is the conversation, and those that work while its
//! turn is open show as subagents, so that their words never run into its own.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    event::WorkStatus,
    ledger::{Ledger, SubagentNews},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sessions {
    main: Option<String>,
    #[serde(serialize_with = "crate::stored::sorted")]
    children: HashMap<String, Child>,
    #[serde(serialize_with = "crate::stored::sorted_set")]
    shown: HashSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Child {
    name: Option<String>,
    /// Its parent said that it is a subagent, so it is never the conversation.
    is_announced: bool,
    /// The run in which it was last shown as running.
    running_in: Option<u64>,
}

impl Sessions {
    pub fn is_main(&self, session: Option<&str>) -> bool {
        session.is_none() || self.main.is_none() || session == self.main.as_deref()
    }

    /// Whether the log has had this session as its conversation.
    pub fn has_shown(&self, session: Option<&str>) -> bool {
        session.is_some_and(|id| self.shown.contains(id))
    }

    /// Forgets the connection, which has been opened again.
    pub fn reset(&mut self) {
        (self.main, self.children) = Default::default();
    }

    pub fn forget_names(&mut self) {
        self.children.values_mut().for_each(|child| child.name = None);
    }

    /// Says that this session does what is told next, and gives it back if it is a subagent.
    pub fn enter<'s>(
        &mut self,
        session: Option<&'s str>,
        ledger: &mut Ledger<'_>,
    ) -> Option<&'s str> {
        let id = session.filter(|id| Some(*id) != self.main.as_deref())?;
        let is_announced = self.children.get(id).is_some_and(|child| child.is_announced);
        if !is_announced && (self.main.is_none() || !ledger.is_turn_open()) && !self.is_working(id)
        {
            self.main = Some(id.into());
            self.shown.insert(id.into());
            return None;
        }
        if !is_announced {
            self.report(id, WorkStatus::Running, None, ledger);
        }
        ledger.set_subagent(session);
        session
    }

    fn is_working(&self, id: &str) -> bool {
        self.children.get(id).is_some_and(|child| child.running_in.is_some())
    }

    /// Takes `subagent_update`.
    pub fn announce(&mut self, id: &str, name: Option<&str>, ledger: &mut Ledger<'_>) {
        let is_new = !self.children.contains_key(id);
        let child = self.children.entry(id.into()).or_default();
        let is_renamed = name.is_some() && name != child.name.as_deref();
        (child.is_announced, child.name) = (true, name.map(Into::into).or(child.name.take()));
        if is_new || (is_renamed && child.running_in.take() == Some(ledger.turn_id())) {
            self.report(id, WorkStatus::Running, None, ledger);
        }
    }

    pub fn report(
        &mut self,
        id: &str,
        status: WorkStatus,
        error: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let child = self.children.entry(id.into()).or_default();
        let running_in = (status == WorkStatus::Running).then(|| ledger.turn_id());
        if std::mem::replace(&mut child.running_in, running_in) == running_in || ledger.is_hidden()
        {
            return;
        }
        if running_in.is_none() {
            ledger.interrupt_subagent(id);
        }
        let name = child.name.as_deref();
        ledger.report_subagent(id, status, SubagentNews { name, error, ..Default::default() });
    }
}
