//! A session's viewers, and the sending of their frames. Those with one selection and cadence share a
//! group, and so are due together and share a frame.

use std::time::{Duration, Instant};

use foldgate_projection::{
    Fold, Reason, Selection, Viewer,
    driver::{End, EndReason, Heavy, LogHealth, Ping},
};

use super::{
    resources::Resources,
    schedule::{Cadence, Moment},
};
use crate::{
    clock::unix_millis,
    folding::{Task, Thread},
    outlet::{Event, Outlet, Room},
    telemetry::METRICS,
};

/// Writing to this many is worth a thread of its own.
const WRITES_FOR_A_THREAD: usize = 1024;
/// An entry logged longer ago than this is history that somebody has copied, not a late one.
const PLAUSIBLE_LAG_MILLIS: u64 = 10 * 60 * 1000;

#[derive(Default)]
pub(super) struct Viewers {
    groups: Vec<ViewerGroup>,
}

struct ViewerGroup {
    selection: Selection,
    cadence: Cadence,
    /// The fold's revision when the group was last due.
    revision: u64,
    /// When the oldest unsent change was logged.
    logged: Option<u64>,
    /// Those who have had the group's last frame, and those who may be owed something.
    served: Vec<Member>,
    owed: Vec<Member>,
}

pub(super) struct Member {
    pub viewer: Viewer,
    /// Of the fold that the viewer has joined.
    pub generation: u64,
    /// As the viewer was last told.
    pub health: LogHealth,
    pub outlet: Outlet,
}

/// What frames are made from.
pub(super) struct FrameInputs<'a> {
    pub fold: &'a mut Fold,
    pub generation: u64,
    pub replaced_because: Reason,
    pub ping: Ping,
    pub resources: &'a Resources,
    pub thread: Thread,
}

/// The frame that was built last. Viewers who stood where that one stood get the same.
struct Built {
    generation: u64,
    before: Viewer,
    after: Viewer,
    event: NextEvent,
}

/// `None` if nothing has changed for the viewer.
type NextEvent = Option<Event>;
type Delivery = (Outlet, Event);

impl Viewers {
    pub fn join(
        &mut self,
        selection: Selection,
        interval: Duration,
        revision: u64,
        member: Member,
    ) {
        let fits = |group: &&mut ViewerGroup| {
            group.selection == selection && group.cadence.interval == interval
        };
        match self.groups.iter_mut().find(fits) {
            Some(group) => group.owed.push(member),
            None => self.groups.push(ViewerGroup {
                selection,
                cadence: Cadence::new(interval),
                revision,
                logged: None,
                served: Vec::new(),
                owed: vec![member],
            }),
        }
    }

    /// Forgets viewers who have gone, once that is worth a look at each. Says whether it was.
    pub fn sweep(&mut self, gone: usize) -> bool {
        let all = || self.groups.iter().map(ViewerGroup::len).sum();
        let is_worth_it = gone > 0 && gone * 4 >= all();
        if is_worth_it {
            self.groups.retain_mut(|group| {
                group.served.retain(|member| !member.outlet.is_closed());
                group.owed.retain(|member| !member.outlet.is_closed());
                group.len() > 0
            });
        }
        is_worth_it
    }

    pub fn fastest_cadence(&self) -> Option<Duration> {
        self.groups.iter().map(|group| group.cadence.interval).min()
    }

    /// Starts over on a new fold.
    pub fn restart(&mut self, revision: u64) {
        self.groups.iter_mut().for_each(|group| (group.revision, group.logged) = (revision, None));
        self.owe_all();
    }

    /// For news that is not in the fold.
    pub fn owe_all(&mut self) {
        self.groups.iter_mut().for_each(|group| group.owed.append(&mut group.served));
    }

    /// Sends everybody off to come again.
    pub fn dismiss(&mut self) {
        let members =
            self.groups.drain(..).flat_map(|group| group.served.into_iter().chain(group.owed));
        members.for_each(|member| member.outlet.end(&End::new(EndReason::Unavailable, None)));
    }

    /// Marks the groups that are due as owed a frame, and says when the next will be. `logged` is the
    /// time in the id of the first entry folded since the last call.
    pub fn release(
        &mut self,
        fold: &mut Fold,
        moment: Moment,
        logged: Option<u64>,
    ) -> Option<Instant> {
        self.groups.iter_mut().filter_map(|group| group.release(fold, moment, logged)).min()
    }

    /// Sends what is owed to those who have room for it.
    pub fn serve(&mut self, inputs: &mut FrameInputs, now: Instant) -> Result<(), Heavy> {
        let owed = self.groups.iter().map(|group| group.owed.len()).sum();
        inputs.thread.allow(Task::Write(owed))?;
        let mut deliveries = Vec::with_capacity(owed);
        let served =
            self.groups.iter_mut().try_for_each(|group| group.serve(inputs, &mut deliveries));
        self.groups.retain(|group| group.len() > 0);
        deliver(&deliveries, inputs.resources.threads, now);
        served
    }
}

impl ViewerGroup {
    fn len(&self) -> usize {
        self.served.len() + self.owed.len()
    }

    fn release(&mut self, fold: &mut Fold, moment: Moment, logged: Option<u64>) -> Option<Instant> {
        let urgency = fold.urgency(self.selection, self.revision)?;
        self.logged = self.logged.or(logged);
        if let Err(due) = self.cadence.release(urgency, moment) {
            return Some(due);
        }
        self.revision = fold.revision();
        self.owed.append(&mut self.served);
        let lag = self.logged.take().map(|logged| unix_millis().saturating_sub(logged));
        if let Some(lag) = lag.filter(|lag| *lag < PLAUSIBLE_LAG_MILLIS) {
            METRICS.lag.record(Duration::from_millis(lag));
        }
        None
    }

    fn serve(
        &mut self,
        inputs: &mut FrameInputs,
        deliveries: &mut Vec<Delivery>,
    ) -> Result<(), Heavy> {
        let (mut built, mut next) = (None, 0);
        let has_company = self.owed.len() > 1;
        while let Some(member) = self.owed.get_mut(next) {
            match member.outlet.room() {
                Room::Full => next += 1,
                Room::Closed => drop(self.owed.swap_remove(next)),
                Room::Free => {
                    let event = match has_company {
                        true => member.shared_event(inputs, &mut built)?,
                        false => member.next_event(inputs)?,
                    };
                    member.take(event, inputs, deliveries);
                    self.served.push(self.owed.swap_remove(next));
                }
            }
        }
        Ok(())
    }
}

impl Member {
    fn shared_event(
        &mut self,
        inputs: &mut FrameInputs,
        last: &mut Option<Built>,
    ) -> Result<NextEvent, Heavy> {
        if let Some(built) = last
            && built.generation == self.generation
            && built.before == self.viewer
        {
            self.viewer.clone_from(&built.after);
            return Ok(built.event.clone());
        }
        let (generation, before) = (self.generation, self.viewer.clone());
        let event = self.next_event(inputs)?;
        Ok(last
            .insert(Built { generation, before, after: self.viewer.clone(), event })
            .event
            .clone())
    }

    fn take(&mut self, event: NextEvent, inputs: &FrameInputs, deliveries: &mut Vec<Delivery>) {
        let is_snapshot =
            std::mem::replace(&mut self.generation, inputs.generation) != inputs.generation;
        match event.map(|event| self.outlet.reserve(event)) {
            // Viewers' snapshots may all differ, and would fill the budget if they waited for the last.
            Some(Ok(event)) if is_snapshot => self.outlet.send(&event, Instant::now()),
            Some(Ok(event)) => deliveries.push((self.outlet.clone(), event)),
            Some(Err(_)) | None => {}
        }
        if std::mem::replace(&mut self.health, inputs.ping.log) != inputs.ping.log {
            deliveries.push((self.outlet.clone(), Event::ping(inputs.ping)));
        }
    }

    fn next_event(&mut self, inputs: &mut FrameInputs) -> Result<NextEvent, Heavy> {
        let frame = if self.generation == inputs.generation {
            inputs.thread.poll(&mut self.viewer, inputs.fold)?
        } else {
            inputs.thread.allow(Task::Snapshot)?;
            Some(self.viewer.rejoin(inputs.fold, inputs.replaced_because))
        };
        Ok(frame.map(|frame| Event::frame(&frame, &inputs.resources.responses)))
    }
}

/// One session's viewers can take more writing than one thread can do.
fn deliver(deliveries: &[Delivery], threads: usize, now: Instant) {
    let send =
        |share: &[Delivery]| share.iter().for_each(|(outlet, event)| outlet.send(event, now));
    if deliveries.len() <= WRITES_FOR_A_THREAD || threads == 1 {
        return send(deliveries);
    }
    let mut rest = deliveries;
    std::thread::scope(|scope| {
        let each = deliveries.len().div_ceil(threads).max(WRITES_FOR_A_THREAD);
        while rest.len() > each {
            // A viewer's frame and ping must keep their order.
            let keeps_pair = usize::from(rest[each - 1].0 == rest[each].0);
            let (share, others) = rest.split_at(each + keeps_pair);
            if std::thread::Builder::new().spawn_scoped(scope, move || send(share)).is_err() {
                break;
            }
            rest = others;
        }
        send(rest);
    });
}
