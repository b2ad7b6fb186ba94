//! Applies a patch in place, and undoes it if one of its operations fails.
//!
//! The library adds, removes and tests. It gets one operation at a time, because the limits on
//! nesting and copying depend on the operations before, and because viewers must be told what each
//! displaced. A `move` is a `remove` and an `add`, and a `copy` an `add`, as RFC 6902 defines them.

use std::sync::Arc;

use json_patch::{
    AddOperation, CopyOperation, MoveOperation, PatchOperation, RemoveOperation,
    jsonptr::{Pointer, PointerBuf},
};
use serde_json::Value;

use crate::{assembler::Allowance, heap, limits::Limits};

/// Reading a value to learn its depth takes about this many times less time than copying it.
const READS_PER_COPY: usize = 8;

/// One thing that a patch did.
pub(super) enum Step<'p> {
    /// `kept` is `None` if the value was moved, by the next step.
    Took { path: &'p Pointer, kept: Option<Value> },
    /// `path` has an index where the patch had `-`. `given` is the value, if the patch spelt it out.
    Put { path: PointerBuf, given: Option<&'p Value>, place: Place },
}

pub(super) enum Place {
    /// Instead of this value.
    Over(Value),
    NewMember,
    /// In an array that now has `length` items.
    NewItem {
        index: usize,
        length: usize,
    },
}

pub(super) struct Transaction<'d, 'p> {
    value: &'d mut Arc<Value>,
    /// The value's memory, and a bound on its depth.
    size: heap::Size,
    allowance: &'d mut Allowance,
    steps: Vec<Step<'p>>,
}

impl<'d, 'p> Transaction<'d, 'p> {
    /// What was done and the value's new size, or `None` if the value is as it was.
    pub fn run(
        value: &'d mut Arc<Value>,
        size: heap::Size,
        ops: &'p [PatchOperation],
        allowance: &'d mut Allowance,
    ) -> Option<(Vec<Step<'p>>, heap::Size)> {
        let mut this = Self { value, size, allowance, steps: Vec::new() };
        if ops.iter().try_for_each(|op| this.apply(op)).is_none() {
            this.undo();

            return None;
        }
        // Only now, or a patch that fails could have a large value read again and again.
        for step in &this.steps {
            if let Step::Took { kept: Some(gone), .. }
            | Step::Put { place: Place::Over(gone), .. } = step
            {
                this.size.bytes = this.size.bytes.saturating_sub(heap::bytes(gone));
            }
        }
        Some((this.steps, this.size))
    }

    fn apply(&mut self, op: &'p PatchOperation) -> Option<()> {
        match op {
            PatchOperation::Test(_) => self.call(op),
            PatchOperation::Add(AddOperation { path, value }) => {
                self.admit(path, heap::size(value))?;
                self.add(path, value.clone(), Some(value)).ok()
            }
            PatchOperation::Replace(replace) => {
                let (path, given) = (replace.path.clone(), Some(&replace.value));
                self.admit(&path, heap::size(&replace.value))?;
                let place = Place::Over(self.at(&path)?.take());
                self.steps.push(Step::Put { path, given, place });
                self.call(op)
            }
            PatchOperation::Remove(RemoveOperation { path }) => {
                let kept = Some(self.remove(path)?);
                self.steps.push(Step::Took { path, kept });
                Some(())
            }
            PatchOperation::Copy(CopyOperation { from, path }) => {
                let source = self.value.pointer(from.as_str())?;
                let size = heap::size_up_to(source, self.allowance.left());
                self.allowance.spend(size.bytes)?;
                let value = source.clone();
                self.admit(path, size)?;
                self.add(path, value, None).ok()
            }
            PatchOperation::Move(MoveOperation { from, path }) if path.starts_with(from) => {
                // To where it is already, or else into itself, which the library refuses.
                self.call(op)
            }
            PatchOperation::Move(MoveOperation { from, path }) => {
                let depth = self.depth_to_move(from, path)?;
                self.admit(path, heap::Size { depth, bytes: 0 })?;
                let value = self.remove(from)?;
                self.steps.push(Step::Took { path: from, kept: None });
                let Err(value) = self.add(path, value, None) else { return Some(()) };
                *self.steps.last_mut()? = Step::Took { path: from, kept: Some(value) };
                None
            }
        }
    }

    /// Counts a value in. `None` if it would nest the document deeper than clients can parse.
    fn admit(&mut self, path: &Pointer, size: heap::Size) -> Option<()> {
        let depth = path.count() + size.depth;
        self.size.depth = self.size.depth.max(depth);
        self.size.bytes += size.bytes;
        (depth <= Limits::MAX_NESTING).then_some(())
    }

    /// A bound on the depth of the value at `from`. The value is read only if the bound that follows
    /// from the document's own is too high for `path`.
    fn depth_to_move(&mut self, from: &Pointer, path: &Pointer) -> Option<usize> {
        let bound = self.size.depth.saturating_sub(from.count());
        if path.count() + bound <= Limits::MAX_NESTING {
            return Some(bound);
        }
        let source = self.value.pointer(from.as_str())?;
        let size = heap::size_up_to(source, self.allowance.left() * READS_PER_COPY);
        self.allowance.spend(size.bytes.div_ceil(READS_PER_COPY))?;
        // Each move to a deeper place loosens the document's bound. If the rest of the document is
        // not much more to read, tighten it, so that the next moves read nothing.
        if self.size.bytes / 4 <= size.bytes {
            self.size.depth = heap::size(self.value).depth;
        }
        Some(size.depth)
    }

    /// Gives the value back if `path` is no place for it.
    fn add(&mut self, path: &Pointer, value: Value, given: Option<&'p Value>) -> Result<(), Value> {
        let Some((path, place)) = self.make_room(path) else { return Err(value) };
        if let Some(room) = self.at(&path) {
            *room = value;
        }
        self.steps.push(Step::Put { path, given, place });
        Ok(())
    }

    /// Adds a null at `path`. The library would clone any other value.
    fn make_room(&mut self, path: &Pointer) -> Option<(PointerBuf, Place)> {
        let parent = path.parent().unwrap_or(path);
        let is_item = !path.is_root() && self.at(parent)?.is_array();
        if !is_item && let Some(old) = self.at(path) {
            return Some((path.to_buf(), Place::Over(old.take())));
        }
        let add = AddOperation { path: path.to_buf(), value: Value::Null };
        self.resize(path, &PatchOperation::Add(add))?;
        let Some(length) = self.at(parent)?.as_array().map(Vec::len) else {
            return Some((path.to_buf(), Place::NewMember));
        };
        let index = path.last()?.to_index().ok()?.for_len_unchecked(length - 1);
        Some((parent.with_trailing_token(index), Place::NewItem { index, length }))
    }

    fn remove(&mut self, path: &Pointer) -> Option<Value> {
        let value = self.at(path)?.take();
        let remove = RemoveOperation { path: path.to_buf() };
        if self.resize(path, &PatchOperation::Remove(remove)).is_none() {
            *self.at(path)? = value;
            return None;
        }
        Some(value)
    }

    /// Carries out an operation that adds or removes the member or item at `path`, and counts what
    /// that does to the memory of its parent.
    fn resize(&mut self, path: &Pointer, op: &PatchOperation) -> Option<()> {
        let (parent, name) = path.split_back()?;
        let bytes = |parent: &Value| {
            let name = name.decoded();
            let is_member = parent.as_object().is_some_and(|members| members.contains_key(&*name));
            heap::own_bytes(parent) + if is_member { heap::text_bytes(&name) } else { 0 }
        };
        let before = bytes(self.at(parent)?);
        self.call(op)?;
        let after = bytes(self.at(parent)?);
        self.size.bytes = (self.size.bytes + after).saturating_sub(before);
        Some(())
    }

    /// Takes the steps back, from the last.
    fn undo(&mut self) {
        // It carries a moved value back to where it came from.
        let mut in_hand = None;
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Put { path, place: Place::Over(old), .. } => {
                    in_hand = self.at(&path).map(|room| std::mem::replace(room, old));
                }
                Step::Put { path, .. } => in_hand = self.remove(&path),
                Step::Took { path, kept } => {
                    self.make_room(path);
                    if let (Some(room), Some(value)) = (self.at(path), kept.or(in_hand.take())) {
                        *room = value;
                    }
                }
            }
        }
    }

    fn at(&mut self, path: &Pointer) -> Option<&mut Value> {
        Arc::make_mut(self.value).pointer_mut(path.as_str())
    }

    /// A single operation that fails changes nothing, so the library need keep no record to undo it.
    fn call(&mut self, op: &PatchOperation) -> Option<()> {
        json_patch::patch_unsafe(Arc::make_mut(self.value), std::slice::from_ref(op)).ok()
    }
}
