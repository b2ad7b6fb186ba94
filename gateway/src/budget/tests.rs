use std::{pin::Pin, sync::mpsc};

use futures_util::FutureExt;

use super::*;

/// A budget, and the names of the shares that it has ended.
struct Rig {
    budget: Arc<Budget>,
    sender: mpsc::Sender<&'static str>,
    ended: mpsc::Receiver<&'static str>,
}

impl Rig {
    fn new(limit: usize) -> Self {
        let (sender, ended) = mpsc::channel();
        Self { budget: Budget::new(limit, Refusal::Limit("test")), sender, ended }
    }

    /// The first word of the name is the user's.
    fn holder(&self, name: &'static str) -> Holder {
        let sender = self.sender.clone();
        Holder::new(User::named(name.split(' ').next()), move |_| sender.send(name).unwrap())
    }

    fn take(&self, name: &'static str, amount: usize) -> Option<Share> {
        self.budget.take(self.holder(name), amount).ok()
    }

    fn joint(&self, amount: usize) -> Arc<JointShare> {
        let sender = self.sender.clone();
        let joint = JointShare::new(&self.budget, move || sender.send("given up").unwrap());
        joint.share.change(|_| amount);
        joint
    }

    fn ended(&self) -> Vec<&'static str> {
        self.ended.try_iter().collect()
    }
}

#[test]
fn the_user_with_the_most_gives_way_until_both_have_the_same() {
    let rig = Rig::new(100);
    let ann = Vec::from_iter((0..150).filter_map(|_| rig.take("ann", 1)));
    assert_eq!((ann.len(), rig.ended().len()), (100, 50));
    let bob = Vec::from_iter((0..60).filter_map(|_| rig.take("bob", 1)));
    assert_eq!(bob.len(), 50);
    assert_eq!(rig.ended(), [vec!["ann"; 50], vec!["bob"; 10]].concat());

    drop((ann, bob));
    assert!(rig.take("ann", 100).is_some());
}

#[test]
fn users_who_need_about_the_same_do_not_end_each_other() {
    let rig = Rig::new(100);
    let _ann = rig.take("ann", 60);
    assert!(rig.take("bob", 55).is_none());
    assert_eq!(rig.ended(), ["bob"]);
}

#[test]
fn growth_ends_the_largest_share_of_the_user_with_the_most() {
    let rig = Rig::new(100);
    let _others = [rig.take("ann large", 30), rig.take("ann small", 20), rig.take("bob", 40)];
    let growing = rig.take("ann growing", 5).unwrap();
    growing.change(|_| 15);
    growing.settle();
    assert_eq!((rig.ended(), rig.budget.excess()), (vec!["ann large"], 0));
}

#[test]
fn a_guess_at_growth_ends_nobody_and_refuses_only_the_user_with_the_most() {
    let rig = Rig::new(100);
    let [ann, bob] =
        [("ann", 60), ("bob", 5)].map(|(user, amount)| rig.take(user, amount).unwrap());
    let _unused = rig.joint(20);
    assert!(bob.claim_so_far(90).is_ok());
    assert_eq!([35, 36].map(|amount| ann.claim_so_far(amount).is_ok()), [true, false]);
    assert_eq!(rig.ended(), [""; 0]);
}

#[test]
fn a_share_that_grows_to_the_size_of_another_does_not_end_it_on_the_way() {
    let rig = Rig::new(100);
    let [_ann, bob] =
        [("ann", 60), ("bob", 0)].map(|(user, amount)| rig.take(user, amount).unwrap());
    let grow = |amount: &usize| {
        bob.change(|_| *amount);
        bob.claim_so_far(0).is_ok()
    };
    assert_eq!((0..=60).take_while(grow).last(), Some(47));
    assert_eq!(rig.ended(), [""; 0]);
}

#[test]
fn what_nobody_holds_goes_first() {
    let rig = Rig::new(100);
    let (_ann, idle) = (rig.take("ann", 80), rig.joint(10));
    drop(idle.hold(rig.holder("bob")));
    assert!(rig.take("ann", 15).is_some() && idle.is_given_up());
    assert_eq!(rig.ended(), ["given up"]);
}

#[test]
fn a_joint_share_counts_once_and_stays_for_the_user_who_holds_little() {
    let rig = Rig::new(100);
    let shared = rig.joint(30);
    let holds = ["ann shared", "bob shared"].map(|name| shared.hold(rig.holder(name)));
    let _ann = [rig.take("ann a", 25), rig.take("ann b", 24), rig.take("ann c", 21)];
    assert_eq!((rig.ended(), shared.payer()), (vec![], rig.holder("ann").user));

    assert!(rig.take("cy", 10).is_some());
    assert_eq!(rig.ended(), ["ann shared", "ann a"]);
    assert_eq!(holds.each_ref().map(|hold| hold.claim().is_ok()), [false, true]);
}

#[test]
fn a_crowd_on_a_share_that_cannot_fit_is_ended_whole() {
    let rig = Rig::new(100);
    let shared = rig.joint(101);
    let _holds = Vec::from_iter((0..20_000).map(|_| shared.hold(rig.holder("ann"))));
    assert!(shared.share.claim().is_err());
    assert_eq!(rig.ended().len(), 20_001);
}

type Asked<'a> = Pin<Box<dyn Future<Output = Turn> + 'a>>;

/// Asks for a turn that must wait.
fn queue<'a>(turns: &'a Arc<Turns>, user: &str) -> Asked<'a> {
    let mut asked: Asked = Box::pin(turns.take(User::named(user), 1));
    assert!(asked.as_mut().now_or_never().is_none(), "{user} did not wait");
    asked
}

fn at_once(turns: &Arc<Turns>, user: &str) -> Turn {
    turns.take(User::named(user), 1).now_or_never().expect("it had to wait")
}

#[test]
fn a_user_who_asks_for_little_passes_a_queue_as_far_as_half_the_limit() {
    let turns = Turns::new(4);
    let _running = ["ann"; 4].map(|user| at_once(&turns, user));
    let _queued = queue(&turns, "ann");
    let _bob = at_once(&turns, "bob");
    let _second = queue(&turns, "bob");
    let _cy = at_once(&turns, "cy");
    let _dee = queue(&turns, "dee");
}

#[test]
fn users_who_wait_are_served_in_rotation() {
    let turns = Turns::new(1);
    let mut running = vec![at_once(&turns, "ann")];
    let mut ann = ["ann"; 3].map(|user| queue(&turns, user));
    running.push(at_once(&turns, "bob"));
    let mut bob = queue(&turns, "bob");
    let [first, second, third] = &mut ann;
    for next in [first, &mut bob, second, third] {
        assert!(next.as_mut().now_or_never().is_none());
        running.clear();
        running.push(next.as_mut().now_or_never().expect("its turn did not come"));
    }
}

#[test]
fn a_turn_that_is_given_up_is_not_lost() {
    let turns = Turns::new(1);
    let running = at_once(&turns, "ann");
    let (before, after) = (queue(&turns, "ann"), queue(&turns, "ann"));
    drop((before, running, after));
    assert!(!turns.has_queue());
    at_once(&turns, "ann");
}
