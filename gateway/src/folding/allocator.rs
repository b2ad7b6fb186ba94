//! Has the allocator give freed pages back at once while heavy loads overlap.
//!
//! It keeps them for some seconds otherwise, and a storm of loads would then take twice its size. To give
//! them back always would slow a lone load by a quarter. A program with another allocator is not affected.

use std::{ffi::c_long, sync::LazyLock};

use mimalloc::{option_get, option_set, sys::mi_option_purge_delay};
use parking_lot::Mutex;

static LOADS: Mutex<usize> = Mutex::new(0);
static USUAL_DELAY: LazyLock<c_long> = LazyLock::new(|| option_get(mi_option_purge_delay));

/// A load that has come to much reading or folding, even if it still waits for its turn.
pub struct HeavyLoad(());

impl HeavyLoad {
    pub fn begin() -> Self {
        count(|loads| loads + 1);
        Self(())
    }
}

impl Drop for HeavyLoad {
    fn drop(&mut self) {
        count(|loads| loads - 1);
    }
}

fn count(change: fn(usize) -> usize) {
    let (mut loads, usual) = (LOADS.lock(), *USUAL_DELAY);
    *loads = change(*loads);
    option_set(mi_option_purge_delay, if *loads > 1 { 0 } else { usual });
}
