//! A conversation as a plain tree. It shares no code and no layout with the fold: each answer holds
//! its own copy of what it has in common with another, and everything is found by walking.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Prompt,
    /// A message's text and reasoning.
    Reply,
    /// Reasoning that has an id of its own.
    Thought,
    Call,
    Result,
    Approval {
        is_cancelled: bool,
    },
    /// A plan, or a plugin's node.
    Extra,
    Footer,
    /// A compaction's summary, which stands for all before it.
    Summary,
}

#[derive(Clone, Debug)]
pub struct Item {
    /// No other item has it. Its text, if it has any, carries it as a mark.
    pub number: usize,
    pub kind: Kind,
    /// Deleting any of these removes it. The first is its own message.
    pub ids: Vec<String>,
    pub turn: usize,
    pub rating: Option<usize>,
}

impl Item {
    pub fn is_of(&self, id: &str) -> bool {
        self.ids.first().is_some_and(|own| own == id)
    }

    pub fn is_answer(&self) -> bool {
        matches!(self.kind, Kind::Reply | Kind::Call)
    }
}

/// One of the things that have followed a prompt, or the start of the conversation.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub name: usize,
    pub items: Vec<Item>,
    pub next: Fork,
    /// It shares the items up to this number with the answer that it was cut from.
    shared: usize,
    /// It had nothing of its own when it was last left.
    is_blank: bool,
    /// When that was, by the count of its fork.
    left: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Fork {
    pub prompts: Vec<Prompt>,
    /// With none, the prompts wait for the next one.
    pub shown: Option<usize>,
    times_left: usize,
}

#[derive(Clone, Debug)]
pub struct Prompt {
    pub name: usize,
    pub item: Item,
    pub answers: Vec<Answer>,
    pub shown: usize,
}

impl Fork {
    fn prompt(&self) -> Option<&Prompt> {
        self.prompts.get(self.shown?)
    }

    fn prompt_mut(&mut self) -> Option<&mut Prompt> {
        self.prompts.get_mut(self.shown?)
    }

    /// Shows nothing, and gives the prompt that it did show.
    fn leave(&mut self) -> Option<usize> {
        let prompt = &mut self.prompts[self.shown?];
        let answer = &mut prompt.answers[prompt.shown];
        self.times_left += 1;
        answer.left = self.times_left;
        let counts = |item: &&Item| item.kind != Kind::Footer;
        let has_own = answer.items.iter().filter(counts).any(|item| item.number > answer.shared);
        answer.is_blank = !has_own && answer.next.prompts.is_empty();
        self.shown.take()
    }

    /// A blank answer goes if its prompt has another.
    fn show(&mut self, prompt: usize, answer: usize) {
        (self.shown, self.prompts[prompt].shown) = (Some(prompt), answer);
        let answer = &mut self.prompts[prompt].answers[answer];
        (answer.is_blank, answer.left) = (false, usize::MAX);
        for prompt in self.prompts.iter_mut().filter(|prompt| prompt.answers.len() > 1) {
            prompt.answers.retain(|answer| !answer.is_blank);
            let latest = prompt.answers.iter().enumerate().max_by_key(|(_, it)| it.left);
            prompt.shown = latest.unwrap().0;
        }
    }
}

impl Answer {
    fn onward(&self) -> Option<&Self> {
        self.next.prompt().map(|prompt| &prompt.answers[prompt.shown])
    }

    /// Calls `visit` with every answer below this one, and then with this one.
    fn walk(&mut self, visit: &mut impl FnMut(&mut Self)) {
        for prompt in &mut self.next.prompts {
            prompt.answers.iter_mut().for_each(|answer| answer.walk(visit));
        }
        visit(self);
    }

    /// The choice of prompt and answer at each fork on the way to a version.
    fn way_to(&self, name: usize) -> Option<Vec<(usize, usize)>> {
        for (nth, prompt) in self.next.prompts.iter().enumerate() {
            if prompt.name == name {
                return Some(vec![(nth, prompt.shown)]);
            }
            for (mth, answer) in prompt.answers.iter().enumerate() {
                let rest = if answer.name == name { Some(Vec::new()) } else { answer.way_to(name) };
                if let Some(rest) = rest {
                    return Some([vec![(nth, mth)], rest].concat());
                }
            }
        }
        None
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    root: Answer,
    names: usize,
}

impl Tree {
    fn path(&self) -> impl Iterator<Item = &Answer> {
        std::iter::successors(Some(&self.root), |answer| answer.onward())
    }

    /// The forks whose prompts show.
    pub fn forks(&self) -> impl Iterator<Item = (&Fork, &Prompt)> {
        self.path().filter_map(|answer| Some((&answer.next, answer.next.prompt()?)))
    }

    pub fn shown(&self) -> Vec<Item> {
        let items = self.path().flat_map(|answer| {
            answer.items.iter().chain(answer.next.prompt().map(|prompt| &prompt.item))
        });
        items.cloned().collect()
    }

    /// What shows, and what is set aside.
    pub fn kept(&self) -> Vec<Item> {
        let mut kept = Vec::new();
        self.root.clone().walk(&mut |answer| {
            kept.extend(answer.next.prompts.iter().map(|prompt| prompt.item.clone()));
            kept.append(&mut answer.items);
        });
        kept
    }

    fn at(&mut self, depth: usize) -> &mut Answer {
        (0..depth).fold(&mut self.root, |answer, _| {
            let prompt = answer.next.prompt_mut().unwrap();
            &mut prompt.answers[prompt.shown]
        })
    }

    fn last(&mut self) -> &mut Answer {
        self.at(self.forks().count())
    }

    fn answer(&mut self, items: Vec<Item>) -> Answer {
        self.names += 1;
        let shared = items.last().map_or(0, |item| item.number);
        Answer { name: self.names, items, shared, ..Answer::default() }
    }

    pub fn say(&mut self, item: Item) {
        self.last().items.push(item);
    }

    /// A prompt that is the same as one that waits has the same item's number.
    pub fn ask(&mut self, item: Item) {
        let answer = self.answer(Vec::new());
        self.names += 1;
        let name = self.names;
        let fork = &mut self.last().next;
        let same = fork.prompts.iter().position(|prompt| prompt.item.number == item.number);
        let nth = same.unwrap_or(fork.prompts.len());
        if same.is_none() {
            fork.prompts.push(Prompt { name, item, answers: Vec::new(), shown: 0 });
        }
        fork.prompts[nth].answers.push(answer);
        fork.show(nth, fork.prompts[nth].answers.len() - 1);
    }

    /// The prompts that wait for the next one.
    pub fn waiting(&self) -> Vec<Item> {
        self.path().last().unwrap().next.prompts.iter().map(|it| it.item.clone()).collect()
    }

    pub fn change(&mut self, mut change: impl FnMut(&mut Item)) {
        self.root.walk(&mut |answer| {
            answer.items.iter_mut().for_each(&mut change);
            answer.next.prompts.iter_mut().for_each(|prompt| change(&mut prompt.item));
        });
    }

    /// How many prompts come before this message, if it shows.
    pub fn depth_of(&self, id: &str) -> Option<usize> {
        self.path().position(|answer| {
            let prompt = answer.next.prompt().map(|prompt| &prompt.item);
            answer.items.iter().chain(prompt).any(|item| item.is_of(id))
        })
    }

    pub fn rewind(&mut self, id: &str, discard: bool) {
        let Some(depth) = self.depth_of(id) else { return };
        self.last().next = Fork::default();
        let answer = self.at(depth);
        let Some(mut cut) = answer.items.iter().position(|item| item.is_of(id)) else {
            answer.next.leave();
            answer.next.prompts.retain(|_| !discard);
            return;
        };
        // The reasoning that led to it goes too, and so does the rest of a turn with no answer left.
        let (items, turn) = (&answer.items, answer.items[cut].turn);
        let before = |cut: usize| items[..cut].iter().rev().take_while(|item| item.turn == turn);
        if items[cut].kind != Kind::Thought {
            cut -= before(cut).take_while(|item| item.kind == Kind::Thought).count();
        }
        if !before(cut).any(Item::is_answer) {
            cut -= before(cut).count();
        }
        if discard || depth == 0 {
            let gone: Vec<_> = answer.items.drain(cut..).map(|item| item.number).collect();
            answer.next = Fork::default();
            return self.root.walk(&mut |it| it.items.retain(|item| !gone.contains(&item.number)));
        }
        let start = answer.items[..cut].to_vec();
        let fresh = self.answer(start);
        let fork = &mut self.at(depth - 1).next;
        let nth = fork.leave().unwrap();
        fork.prompts[nth].answers.push(fresh);
        fork.show(nth, fork.prompts[nth].answers.len() - 1);
    }

    /// Says whether anything changed.
    pub fn switch(&mut self, name: usize) -> bool {
        let Some(way) = self.root.way_to(name) else { return false };
        let present: Vec<_> =
            self.forks().map(|(it, prompt)| (it.shown.unwrap(), prompt.shown)).collect();
        if present.starts_with(&way) {
            return false;
        }
        if !way.starts_with(&present) {
            self.last().next = Fork::default();
        }
        for (depth, (prompt, answer)) in way.into_iter().enumerate() {
            let fork = &mut self.at(depth).next;
            if (fork.shown, fork.prompts[prompt].shown) != (Some(prompt), answer) {
                fork.leave();
                fork.show(prompt, answer);
            }
        }
        true
    }

    /// Takes the last turn out of the chat, and out of no other version.
    pub fn drop_last_turn(&mut self) {
        let items = &mut self.last().items;
        let turn = items.last().map(|item| item.turn);
        items.retain(|item| Some(item.turn) != turn);
    }

    pub fn delete(&mut self, id: &str) {
        self.root.walk(&mut |answer| {
            let fork = &mut answer.next;
            let shown = fork.prompt().map(|prompt| prompt.name);
            if let Some(prompt) = fork.prompt_mut().filter(|prompt| prompt.item.is_of(id)) {
                // No node is left to list the other versions.
                let rest = prompt.answers.swap_remove(prompt.shown);
                answer.items.extend(rest.items);
                answer.next = rest.next;
            } else {
                fork.prompts.retain(|prompt| !prompt.item.is_of(id));
                fork.shown = fork.prompts.iter().position(|prompt| Some(prompt.name) == shown);
            }
        });
        let goes = |item: &Item| item.ids.iter().any(|it| it == id);
        let turns_of = |items: &[Item]| -> Vec<_> {
            items.iter().filter(|it| goes(it) && it.is_answer()).map(|it| it.turn).collect()
        };
        // A footer or a plan cannot stand alone.
        let clear = |items: &mut Vec<Item>, turns: &[usize], among: &[Item]| {
            let stands = |it: &Item| !goes(it) && !matches!(it.kind, Kind::Footer | Kind::Extra);
            let is_left = |turn| among.iter().any(|it| it.turn == turn && stands(it));
            items.retain(|it| !goes(it) && (!turns.contains(&it.turn) || is_left(it.turn)));
        };
        let (shown, kept) = (self.shown(), self.kept());
        for depth in 0..=self.forks().count() {
            clear(&mut self.at(depth).items, &turns_of(&shown), &shown);
        }
        let turns = turns_of(&kept);
        self.root.walk(&mut |answer| clear(&mut answer.items, &turns, &kept));
    }
}
