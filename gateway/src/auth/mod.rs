//! Who may see and do what.

mod grant;

pub use grant::Grant;
