//! Who may see and do what.

mod claims;
mod denial;
mod jwks;
mod key;
mod verifier;

pub use claims::Grant;
pub use denial::Denial;
pub use verifier::Verifier;
