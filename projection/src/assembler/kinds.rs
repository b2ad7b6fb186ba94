//! The definitions in use, with their state types erased.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use super::{Definition, Incremental, erased::Erased, incremental::ErasedIncremental};
use crate::event::Token;

/// The kind of the `model` target's nodes, which no definition draws.
pub(crate) const MESSAGE_KIND: &str = "message";

/// A definition, and how events reach it.
#[derive(Clone)]
pub(crate) struct Kind {
    pub definition: Arc<dyn Erased>,
    /// The same definition, if it can describe its changes.
    pub incremental: Option<Arc<dyn ErasedIncremental>>,
    /// Nearly every event is a token, so only the kinds that may match one are offered it.
    pub tokens: &'static [Token],
    /// Each of its contexts shows one of the ledger's rows. An event about a row goes to that row's
    /// context, where any other kind's goes to the latest with the id.
    pub shows_rows: bool,
}

impl Kind {
    pub fn new(definition: impl Definition) -> Self {
        Self { definition: Arc::new(definition), incremental: None, tokens: &[], shows_rows: false }
    }

    pub(super) fn is(&self, definition: TypeId) -> bool {
        (&*self.definition as &dyn Any).type_id() == definition
    }

    pub fn incremental(definition: impl Incremental) -> Self {
        let definition = Arc::new(definition);
        Self { incremental: Some(definition.clone()), definition, tokens: &[], shows_rows: false }
    }
}

/// The definitions that a fold runs, in order. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Kinds {
    all: Arc<Vec<Kind>>,
    /// For each sort of token, the positions of those that are offered it.
    token_readers: Arc<[Vec<usize>; 3]>,
    built_in: usize,
}

/// A definition has the kind of one that is already registered.
#[derive(Debug, thiserror::Error)]
#[error("the kind {0:?} is already defined")]
pub struct DuplicateKind(String);

impl Kinds {
    pub fn new(built_in: impl IntoIterator<Item = Kind>) -> Self {
        let all: Vec<_> = built_in.into_iter().collect();
        let readers =
            |token| (0..all.len()).filter(|at| all[*at].tokens.contains(&token)).collect();
        let token_readers = Arc::new(Token::ALL.map(readers));
        Self { built_in: all.len(), all: Arc::new(all), token_readers }
    }

    pub fn add(&mut self, kind: Kind) -> Result<(), DuplicateKind> {
        let name = kind.definition.kind();
        if name == MESSAGE_KIND || self.position(name).is_some() {
            return Err(DuplicateKind(name.into()));
        }
        Arc::make_mut(&mut self.token_readers)
            .iter_mut()
            .for_each(|readers| readers.push(self.all.len()));
        Arc::make_mut(&mut self.all).push(Kind { tokens: &Token::ALL, ..kind });
        Ok(())
    }

    pub fn all(&self) -> &[Kind] {
        &self.all
    }

    pub fn is_built_in(&self, position: usize) -> bool {
        position < self.built_in
    }

    pub fn has_extensions(&self) -> bool {
        self.all.len() > self.built_in
    }

    pub(super) fn definition(&self, position: usize) -> &dyn Erased {
        &*self.all[position].definition
    }

    /// The position of the `nth` definition that is offered such a token or, with none, any other event.
    pub(super) fn reader(&self, nth: usize, token: Option<Token>) -> Option<usize> {
        match token {
            Some(token) => self.token_readers[token as usize].get(nth).copied(),
            None => (nth < self.all.len()).then_some(nth),
        }
    }

    pub fn position(&self, kind: &str) -> Option<usize> {
        self.all.iter().position(|held| held.definition.kind() == kind)
    }
}
