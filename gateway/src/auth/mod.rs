//! Who may see and do what.

mod claims;
mod grant;
mod jwks;
mod key;
mod verifier;

pub use grant::Grant;
pub use verifier::{Denial, Verifier};
